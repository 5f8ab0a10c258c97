"""The tables that a list of files and folders stands for."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.catalogue.binary import fits_pieces, parquet_pieces
from swap_ensemble.catalogue.pieces import ID_NAME, Piece, Wanted, is_number
from swap_ensemble.catalogue.text import text_pieces
from swap_ensemble.errors import InputError
from swap_ensemble.tables import file_format, table_files
from swap_ensemble.tables.layout import require_distinct, tidy_name

USUAL_IDS = ("subject_id", "object_id", "id")
_NOT_A_SCORE = re.compile(
    r"(.*_)?(index|idx)|row(_?(no|num|number|names?))?|level_\d|rank|inclusion_prob"
    r"|(.*_)?(truth|label|gold)|is_lens|y_true|(.*_)?grades?(_.*)?"
    r"|(.*_)?(ra|dec|right_ascension|declination)([_(\[].*|deg|j?2000)?"
    r"|(de|alpha_|delta_)j2000|glon|glat"
)


@dataclass(frozen=True)
class Source:
    """One table, in any number of files."""

    path: Path
    stem: str
    pieces: Sequence[Piece]
    id: str = ""
    is_crowd: bool = False

    @cached_property
    def headers(self) -> dict[str, str]:
        """Each column's header as it was written, by its tidy name."""
        headers = {tidy_name(header): header.strip() for header in self.pieces[0].headers}
        return {name: header for name, header in headers.items() if name}

    @cached_property
    def classifiers(self) -> list[str]:
        """Every numeric column except ids, row indices, truth, grades and coordinates."""
        head = self.pieces[0].head()
        return [name for name in self.headers if name != self.id and _is_score(name, head[name])]

    def read(self, wanted: Wanted) -> Iterator[pa.Table]:
        return (batch for piece in self.pieces for batch in piece.read(wanted))

    def places(self, subject: int | str) -> Iterator[str]:
        """The file and line of each of a subject's rows."""
        return (place for piece in self.pieces for place in piece.places(self.id, subject))


def open_sources(paths: Sequence[Path], id_names: Sequence[str]) -> list[Source]:
    """A file is a table. A folder is one for each set of columns in it, or for each network."""
    groups = {path: _entries_by_columns(path) for path in paths}
    firsts = [entries[0] for own in groups.values() for entries in own]
    shared = [name for name in USUAL_IDS if all(name in first.headers for first in firsts)]
    sources = []
    for path, own in groups.items():
        tables: list[Source] = []
        for entries in own:
            id_ = find_id(entries[0].path, entries[0].headers, [*id_names, *shared])
            entries = [replace(entry, id=id_) for entry in entries]
            are_rivals = len(entries) > 1 and _are_rivals(entries[0], entries[1])
            tables += entries if are_rivals else [merged(entries)]
        tables = _without_stragglers(tables)
        sources += (
            tables if len(tables) > 1 else [replace(tables[0], path=path, stem=stem_of(path))]
        )
    return sources


def merged(sources: Sequence[Source]) -> Source:
    """Tables as the parts of one, which has the columns of the first."""
    if len(sources) == 1:
        return sources[0]
    stem = os.path.commonprefix([source.stem for source in sources])  # noqa: RUF071
    pieces = [piece for source in sources for piece in source.pieces]
    return replace(sources[0], path=sources[0].path.with_name(f"{stem}*"), stem=stem, pieces=pieces)


def stem_of(path: Path) -> str:
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def _entries_by_columns(path: Path) -> list[list[Source]]:
    """The files and subfolders directly in a folder, grouped by the columns that they have."""
    found: dict[frozenset[str], dict[Path, list[Piece]]] = {}
    for file in table_files(path):
        entry = path / file.relative_to(path).parts[0] if path.is_dir() else path
        if pieces := _pieces(file.absolute()):
            names = [tidy_name(header) for header in pieces[0].headers]
            require_distinct(names, file)
            found.setdefault(frozenset(names) - {""}, {}).setdefault(entry, []).extend(pieces)
    if not found:
        raise InputError(f"{path} has no rows. Check that it is the right table.")
    return [
        [Source(entry, stem_of(entry), pieces) for entry, pieces in entries.items()]
        for entries in found.values()
    ]


def _without_stragglers(tables: Sequence[Source]) -> list[Source]:
    """Put the parts that only lack some of another table's columns in with that table."""
    kept: dict[int, Source] = {}
    for position, table in sorted(enumerate(tables), key=lambda pair: -len(pair[1].headers)):
        home = next((n for n, wider in kept.items() if _is_part_of(table, wider)), position)
        kept[home] = merged([kept[home], table]) if home in kept else table
    return [kept[position] for position in sorted(kept)]


def _is_part_of(table: Source, wider: Source) -> bool:
    is_narrower = table.id == wider.id and table.headers.keys() < wider.headers.keys()
    return is_narrower and bool(table.classifiers) and not _are_rivals(table, wider)


def _pieces(file: Path) -> list[Piece]:
    kind = file_format(file)
    if kind == "sqlite":
        raise InputError(f"{file} is not a table. Give the folder that `score` makes of it.")
    if kind == "text":
        return text_pieces(file)
    return fits_pieces(file) if kind == "fits" else parquet_pieces(file)


def find_id(path: Path, columns: Collection[str], preferred: Sequence[str] = ()) -> str:
    """A table's id column: a preferred one, a usual one, or the only likely one."""
    known = [name for name in (*preferred, *USUAL_IDS) if name in columns]
    likely = known[:1] or [name for name in columns if ID_NAME.fullmatch(name)]
    if len(likely) != 1:
        raise InputError(
            f"Cannot tell which column of {path} holds the ids. It has "
            f"{', '.join(columns)[:300]}. Name one with --id."
        )
    return likely[0]


def _is_score(name: str, head: pa.ChunkedArray) -> bool:
    if ID_NAME.fullmatch(name) or _NOT_A_SCORE.fullmatch(name):
        return False
    if name == "x" and all(str(cell) == str(n) for n, cell in enumerate(head, 1)):  # R's row names.
        return False
    # A few cells of text are faults to report, and do not make it a column of text.
    share = pc.mean(is_number(head)).as_py()
    return share is None or share >= 0.5


def _are_rivals(first: Source, second: Source) -> bool:
    """Whether two files with the same columns give other scores to the same subjects.

    Then each is a classifier's, and they are not the parts of one table.
    """
    wanted = Wanted(first.id, [name for name in first.classifiers if name in second.classifiers])
    sample = next(second.read(wanted), None)
    if not (wanted.numbers and sample):
        return False
    sample = _by_id(sample.slice(0, 1000), wanted.id)
    ids, differing = pa.array(sample.index), set()
    for batch in first.read(wanted):
        if pa.types.is_integer(batch[wanted.id].type) == pa.types.is_integer(ids.type):
            same = _by_id(batch.filter(pc.is_in(batch[wanted.id], ids)), wanted.id)
            differing |= set(same.index[((same - sample.loc[same.index]).abs() > 0).any(axis=1)])
    return 2 * len(differing) > len(sample)


def _by_id(rows: pa.Table, id_column: str) -> pd.DataFrame:
    return rows.to_pandas().drop_duplicates(id_column).set_index(id_column)
