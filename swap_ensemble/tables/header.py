"""Find how a text table was saved: its separator, its header line and its column names."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from swap_ensemble.errors import InputError
from swap_ensemble.ids import ID_NAMES
from swap_ensemble.tables.lines import CUT_MARK, MAX_ROW_BYTES, read_blocks

MAX_COLUMNS = 5_000
MAX_TITLE_LINES = 100
WHITESPACE = " "
BOM = "\ufeff"
FENCE = "```"
"""Opens and closes a table that was copied from Markdown."""

_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_ROW_INDEX = re.compile(r"(unnamed:_\d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?")
_NOT_A_NAME = re.compile(r"\s*[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?\s*|.*:|```.*")
_BRACKETS, _DELIMITED = re.compile(r"\([^()]*\)"), re.compile("[,;|]")
_WORD = re.compile(r'(?:"[^"]*"|\([^()]*\)|\S)+')
_RULE = re.compile(r"(?=.*---)[-\s,;|]*")

csv.field_size_limit(max(2 * MAX_ROW_BYTES, csv.field_size_limit()))


class Header(NamedTuple):
    separator: str
    fields: list[str]
    n_lines: int
    """The lines above the first row."""
    row_bytes: int = 0
    """The mean size of the first lines."""


def tidy_name(header: object) -> str:
    """The name by which a column is known, however it was typed. A row index has none.

    >>> [tidy_name(header) for header in (" Subject ID ", "#RA", "Unnamed: 0")]
    ['subject_id', 'ra', '']
    """
    if header == "data.None":  # panoptes-aggregation's "unanswered", beside the answer data.none.
        return str(header)
    name = "_".join(str(header).replace("\0", "").lstrip(f'{BOM}#!" \t').lower().split())
    name = name.rstrip('"')
    return "" if _ROW_INDEX.fullmatch(name) else name


def split_line(line: str, separator: str) -> list[str]:
    """The fields of one line."""
    if separator == WHITESPACE:
        return [word.strip('"') for word in _WORD.findall(line)]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_header(path: Path) -> Header:
    """Take as header the line, and as separator the sign, that best explain the first rows."""
    block = next(read_blocks(path, 2**17), None)
    lines = block.text().removeprefix(BOM).split("\n") if block else []
    row_bytes = len(block.data) // len(block.lines) if block else 0
    # Of a long run of comments, as VizieR writes, only the last few can hold the header.
    skip = max(next((n for n, line in enumerate(lines) if _is_data(line)), 0) - 20, 0)
    lines = [line[: 2**18] for line in lines[skip : skip + MAX_TITLE_LINES + 20]]
    # Most files start with an id column over rows that fit, and need no wider search.
    usual = [guess for guess in _guesses(lines[:5], ",") if guess[1].n_lines == 1 and all(guess[0])]
    guesses = usual or [guess for separator in _SEPARATORS for guess in _guesses(lines, separator)]
    if not guesses:
        problem = "has no line of column names" if "".join(lines).strip() else "is empty"
        raise InputError(f"{path} {problem}. A table starts with a header, such as subject_id,...")
    separator, fields, end, _ = max(guesses, key=lambda guess: guess[0])[1]
    if lines[end - 1].endswith(CUT_MARK):
        raise InputError(f"{path} is cut short in its header. Download or copy it again.")
    if len(fields) > MAX_COLUMNS:
        raise InputError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Drop some.")
    # VizieR puts a line of units and a rule of dashes under the names.
    rules = [n for n, line in enumerate(lines[end : end + 2], 1) if _RULE.fullmatch(line)]
    if rules and any(line.startswith("#Column") for line in lines[:end]):
        end += rules[-1]
    return Header(separator, fields, skip + end, row_bytes)


def _is_data(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#") and not line.startswith(FENCE)


def _guesses(lines: list[str], separator: str) -> Iterator[tuple[tuple[int, ...], Header]]:
    """Each line that could be the header under this separator, with a rank to compare by."""
    rows = [split_line(line.lstrip("# "), separator) for line in lines]
    for place, fields in enumerate(rows[: MAX_TITLE_LINES + 1]):
        if separator == WHITESPACE and _DELIMITED.search(_BRACKETS.sub("", lines[place])):
            continue
        known = any(tidy_name(field) in ID_NAMES for field in fields[:50])
        if known or not any(map(_NOT_A_NAME.fullmatch, fields)):
            widths = [len(rows[n]) for n in range(place + 1, len(rows)) if _is_data(lines[n])]
            n_names = len(set(map(tidy_name, fields)) - {""})
            # R's write.table gives each row a name, and that column no header.
            if set(widths) == {len(fields) + 1} and lines[place].startswith('"'):
                fields = ["", *fields]
            fits = 2 * widths.count(len(fields)) >= len(widths) > 0
            rank = (known, fits and n_names > 1, fits, separator != WHITESPACE, n_names)
            if n_names and (known or fits or place == 0):
                yield rank, Header(separator, fields, place + 1)
