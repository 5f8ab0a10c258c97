"""Find how a text table was saved: its separator, its header line and its column names."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from swap_ensemble.errors import InputError
from swap_ensemble.tables.text import MAX_ROW_BYTES, CutFileError, decode_lines, read_blocks

MAX_COLUMNS = 5_000
MAX_TITLE_LINES = 100
WHITESPACE = " "
BOM = "\ufeff"

_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_KNOWN_COLUMNS = {"subject_id", "subject_ids", "object_id", "annotations", "zooid", "id"}
_ROW_INDEX = re.compile(r"(unnamed:_\d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")
_BRACKETS, _DELIMITED = re.compile(r"\([^()]*\)"), re.compile("[,;|]")
_WORD = re.compile(r'(?:"[^"]*"|\([^()]*\)|\S)+')

csv.field_size_limit(max(MAX_ROW_BYTES, csv.field_size_limit()))


@dataclass(frozen=True)
class Layout:
    """What is needed to read a text table's rows."""

    path: Path
    separator: str
    header_line: int
    """Counted from 1; the rows start on the next line."""
    headers: tuple[str, ...]
    """As they were written, one for each field of a row."""
    padded: bool
    """Whether a space follows each separator."""

    @cached_property
    def names(self) -> list[str]:
        """The tidy name of each field; empty for a row index or a blank column."""
        return [tidy_name(header) for header in self.headers]

    @property
    def columns(self) -> list[str]:
        return [name for name in self.names if name]

    @property
    def decimal(self) -> str:
        """How to read a number such as 1,234. Semicolons go with decimal commas."""
        return "," if self.separator == ";" else "."


def tidy_name(header: object) -> str:
    """The name by which a column is known, however it was typed. A row index has none.

    >>> [tidy_name(header) for header in (" Subject ID ", "#RA", "Unnamed: 0")]
    ['subject_id', 'ra', '']
    """
    name = "_".join(str(header).replace("\0", "").lstrip(f'{BOM}#!" \t').lower().split())
    name = name.rstrip('"')
    return "" if _ROW_INDEX.fullmatch(name) else name


def require_distinct(names: Sequence[str], path: Path) -> None:
    """Refuse a table in which two columns go by one name."""
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path} has two columns called {twice[0]!r}. Rename or remove one.")


def split_line(line: str, separator: str) -> list[str]:
    """The fields of one line."""
    if separator == WHITESPACE:
        return [word.strip('"') for word in _WORD.findall(line)]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_layout(path: Path) -> Layout:
    """Take as header the line, and as separator the sign, that best explain the first rows."""
    lines = _first_lines(path)
    # Most files start with a known column over rows that fit, and need no wider search.
    usual = [guess for guess in _guesses(lines[:5], ",") if guess[2] == 0 and all(guess[0])]
    guesses = usual or [guess for separator in _SEPARATORS for guess in _guesses(lines, separator)]
    if not guesses:
        problem = "has no line of column names" if "".join(lines).strip() else "is empty"
        raise InputError(f"{path} {problem}. A table starts with a header, such as subject_id,...")
    _, separator, place, headers = max(guesses, key=lambda guess: guess[0])
    if len(headers) > MAX_COLUMNS:
        raise InputError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Drop some.")
    layout = Layout(path, separator, place + 1, tuple(headers), f"{separator} " in lines[place])
    require_distinct(layout.names, path)
    return layout


def _first_lines(path: Path) -> list[str]:
    start = bytearray()
    with suppress(CutFileError):  # It is reported with the rows.
        for block in read_blocks(path, size=2**15):
            if len(start := start + block) > 2**14:
                break
    return decode_lines(start.removeprefix(BOM.encode()), 1, path)[: MAX_TITLE_LINES + 20]


def _guesses(
    lines: list[str], separator: str
) -> Iterator[tuple[tuple[int, ...], str, int, list[str]]]:
    """Each line that could be the header under this separator, with a rank to compare by."""
    rows = [split_line(line[: 2**18].lstrip("# "), separator) for line in lines]
    is_data = [bool(line.strip()) and not line.lstrip().startswith("#") for line in lines]
    for place, headers in enumerate(rows[: MAX_TITLE_LINES + 1]):
        if separator == WHITESPACE and _DELIMITED.search(_BRACKETS.sub("", lines[place][: 2**18])):
            continue
        if _is_header_like(headers) or _KNOWN_COLUMNS & set(map(tidy_name, headers[:50])):
            widths = [len(rows[n]) for n in range(place + 1, len(rows)) if is_data[n]]
            names = set(map(tidy_name, headers)) - {""}
            # R's write.table gives each row a name, and that column no header.
            if set(widths) == {len(headers) + 1} and lines[place].startswith('"'):
                headers = ["", *headers]
            fits = 2 * widths.count(len(headers)) >= len(widths) > 0
            known = bool(names & _KNOWN_COLUMNS)
            rank = (known, fits and len(names) > 1, fits, separator != WHITESPACE, len(names))
            if names and (known or fits or place == 0):
                yield rank, separator, place, headers


def _is_header_like(fields: list[str]) -> bool:
    return not any(_NUMBER.fullmatch(field.strip()) or field.endswith(":") for field in fields)
