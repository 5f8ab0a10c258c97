"""The tables that a list of files and folders stands for."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.catalogue.pieces import Wanted, read_parts
from swap_ensemble.ensemble.columns import is_score_name
from swap_ensemble.errors import InputError
from swap_ensemble.ids import USUAL_IDS, find_id
from swap_ensemble.tables import Readable, TableFile, cells, open_table, table_files

HEAD_ROWS = 5_000
"""Enough to tell what kind of column each is."""


@dataclass(frozen=True)
class Source:
    """One table, in any number of files."""

    path: Path
    stem: str
    files: Sequence[TableFile]
    id: str = ""
    is_crowd: bool = False

    @property
    def headers(self) -> dict[str, str]:
        """Each column's header as it was written, by its tidy name."""
        return self.files[0].headers

    @cached_property
    def classifiers(self) -> list[str]:
        """Every numeric column except ids, row indices, truth, grades and coordinates."""
        heads = (batch for file in self.files for batch in file.batches(size=HEAD_ROWS))
        if not (head := next((batch for batch in heads if batch.whole().lines.size), None)):
            raise InputError(f"{self.path} has no rows. Check that it is the right table.")
        return [n for n in self.headers if n != self.id and _is_score(n, head.values(n))]

    def read(self, wanted: Wanted, size: int = 2**16) -> Iterator[pa.Table]:
        return read_parts(self.files, wanted, size)

    def places(self, subject: int | str) -> Iterator[str]:
        """The file and line of each of a subject's rows."""
        for batch in (batch for file in self.files for batch in file.batches([self.id])):
            found = pc.equal(batch.ids(self.id).cast(pa.string()), str(subject))
            yield from map(batch.place, pc.indices_nonzero(found).to_pylist())


def open_sources(paths: Sequence[Readable], id_names: Sequence[str]) -> list[Source]:
    """A file is a table. A folder is one for each set of columns in it, or for each network."""
    groups = {Path(path): _entries_by_columns(path) for path in paths}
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
    files = [file for source in sources for file in source.files]
    return replace(sources[0], path=sources[0].path.with_name(f"{stem}*"), stem=stem, files=files)


def stem_of(path: Path) -> str:
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def _entries_by_columns(path: Readable) -> list[list[Source]]:
    """The files and subfolders directly in a folder, grouped by the columns that they have."""
    if isinstance(path, TableFile):
        return [[Source(path.path, str(path), [path])]]
    path = Path(path)
    found: dict[frozenset[str], dict[Path, list[TableFile]]] = {}
    for name in table_files(path):
        entry = path / name.relative_to(path).parts[0] if path.is_dir() else path
        file = open_table(name.absolute())
        if file.n_rows or file.unit == "line":
            found.setdefault(frozenset(file.headers), {}).setdefault(entry, []).append(file)
    if not found:
        raise InputError(f"{path} has no rows. Check that it is the right table.")
    return [
        [Source(entry, stem_of(entry), files) for entry, files in entries.items()]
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


def _is_score(name: str, head: pa.ChunkedArray) -> bool:
    if not is_score_name(name):
        return False
    if name == "x" and all(str(cell) == str(n) for n, cell in enumerate(head, 1)):  # R's row names.
        return False
    # A few cells of text are faults to report, and do not make it a column of text.
    share = pc.mean(cells.is_number(head)).as_py()
    return share is None or share >= 0.5


def _are_rivals(first: Source, second: Source) -> bool:
    """Whether two files with the same columns give other scores to the same subjects.

    Then each is a classifier's, and they are not the parts of one table.
    """
    wanted = Wanted(first.id, {n: n for n in first.classifiers if n in second.classifiers})
    sample = next(second.read(wanted, HEAD_ROWS), None)
    if not (wanted.scores and sample):
        return False
    sample = _by_id(sample.slice(0, 1000), wanted.id)
    ids, differing = pa.array(sample.index), set()

    def shared(columns: Wanted) -> Iterator[pa.Table]:
        alike = (rows for rows in first.read(columns) if _is_whole(rows[0]) == _is_whole(ids))
        return filter(len, (rows.filter(pc.is_in(rows[0], ids)) for rows in alike))

    if not any(shared(Wanted(first.id))):  # The usual answer, at half the cost without scores.
        return False
    for same in (_by_id(rows, wanted.id) for rows in shared(wanted)):
        differing |= set(same.index[((same - sample.loc[same.index]).abs() > 0).any(axis=1)])
    return 2 * len(differing) > len(sample)


def _is_whole(ids: pa.Array) -> bool:
    return pa.types.is_integer(ids.type)


def _by_id(rows: pa.Table, id_column: str) -> pd.DataFrame:
    return rows.to_pandas().drop_duplicates(id_column).set_index(id_column)
