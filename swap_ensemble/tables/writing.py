"""Write a table in the format that its name asks for."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from swap_ensemble.errors import InputError
from swap_ensemble.output import output_file
from swap_ensemble.tables import cells
from swap_ensemble.tables.threads import ahead

ENDINGS = {
    "text": (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".txt", ".dat"),
    "parquet": (".parquet", ".pq"),
    "fits": (".fits", ".fit", ".fits.gz"),
    "votable": (".vot", ".votable", ".xml"),
    "ascii.ecsv": (".ecsv",),
}
ABOUT = ("description", "unit", "ucd")
"""What is said of a column, in the order of a ``Meaning``."""
MAX_ASTROPY_ROWS = 5_000_000
"""astropy writes a table in one go."""


def write_table(frame: pd.DataFrame, path: Path | str, *, inputs: Iterable[Path] = ()) -> None:
    """Write ``frame`` without its index, whole or not at all, in the format of the ending."""
    output_format(path, len(frame))
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    table = pa.table([cells.plain(column) for column in table.columns], names=table.column_names)
    with output_file(path, inputs=inputs) as partial:
        write_batches([table], partial)


def output_format(path: Path | str, n_rows: int = 0) -> str:
    """The format that a file's ending asks for, which must be able to take ``n_rows``."""
    name = Path(path).name
    kind = next((kind for kind, ends in ENDINGS.items() if name.lower().endswith(ends)), None)
    if kind is None:
        raise InputError(
            f"Cannot tell a format from {name!r}. End it in .csv, .parquet, .fits, .vot or .ecsv."
        )
    if kind not in ("text", "parquet") and n_rows > MAX_ASTROPY_ROWS:
        raise InputError(
            f"FITS, VOTable and ECSV are limited to {MAX_ASTROPY_ROWS:,} rows, and {name} would "
            f"have {n_rows:,}. End it in .parquet or .csv."
        )
    return kind


def write_batches(
    tables: Iterable[pa.Table], path: Path, meanings: Mapping[str, Sequence[str]] = {}
) -> None:
    """Write one or more tables of one schema below each other. Text cannot keep ``meanings``."""
    kind, rest = output_format(path), iter(tables)
    first = next(rest)
    schema, tables = first.schema, chain([first], rest)
    if kind == "text":
        _write_text(schema, tables, path)
    elif kind == "parquet":
        about = {name: dict(zip(ABOUT, said, strict=True)) for name, said in meanings.items()}
        fields = [f.with_metadata(about[f.name]) if f.name in about else f for f in schema]
        _write_parquet(pa.schema(fields, schema.metadata), tables, path)
    else:
        _write_by_astropy(pa.concat_tables(tables), path, meanings)


def _write_text(schema: pa.Schema, tables: Iterable[pa.Table], path: Path) -> None:
    name = path.name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","

    def encode(rows: pa.RecordBatch) -> pa.Buffer:
        columns = [cells.defuse(c) if pa.types.is_string(c.type) else c for c in rows.columns]
        # Arrow quotes every text or none, and refuses the latter if any text needs it.
        try:
            return _csv(pa.table(columns, schema.names), separator, "none")
        except pa.ArrowInvalid:
            return _csv(pa.table(columns, schema.names), separator, "needed")

    header, names = StringIO(), cells.defuse(pa.array(schema.names, pa.string()))
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names.to_pylist())
    with pa.output_stream(path, "gzip" if name.endswith(".gz") else None) as file:
        file.write(header.getvalue().encode())
        for _, text in ahead(encode, (b for table in tables for b in table.to_batches(2**16))):
            file.write(text.result())


def _csv(rows: pa.Table, separator: str, quoting: str) -> pa.Buffer:
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style=quoting
    )
    pyarrow.csv.write_csv(rows, sink := pa.BufferOutputStream(), options)
    return sink.getvalue()


def _write_parquet(schema: pa.Schema, tables: Iterable[pa.Table], path: Path) -> None:
    from pyarrow import parquet

    # Few numbers repeat, and probabilities do not compress: trying would double the time.
    texts = [field.name for field in schema if pa.types.is_string(field.type)]
    codecs = {name: "none" if name in ("prob", "log_odds") else "snappy" for name in schema.names}
    options = {"use_dictionary": texts, "compression": codecs, "write_statistics": ["rank"]}
    with parquet.ParquetWriter(path, schema, **options) as file:
        for table in tables:
            file.write_table(table)


def _write_by_astropy(table: pa.Table, path: Path, meanings: Mapping[str, Sequence[str]]) -> None:
    from swap_ensemble.tables.described import Meaning, write_described

    columns = {name: cells.to_series(table[name], exact=True) for name in table.column_names}
    said = {name: Meaning(*meanings.get(name, ())) for name in columns}
    write_described(pd.DataFrame(columns, copy=False), path, said)
