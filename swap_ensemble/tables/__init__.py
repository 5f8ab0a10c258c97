"""The one way to read and write a table."""

from swap_ensemble.tables.files import (
    Readable,
    column_names,
    file_format,
    locate,
    numbers,
    open_table,
    open_tables,
    read_table,
    table_files,
)
from swap_ensemble.tables.header import tidy_name
from swap_ensemble.tables.reader import Batch, TableFile
from swap_ensemble.tables.writing import output_format, write_table

__all__ = [
    "Batch",
    "Readable",
    "TableFile",
    "column_names",
    "file_format",
    "locate",
    "numbers",
    "open_table",
    "open_tables",
    "output_format",
    "read_table",
    "table_files",
    "tidy_name",
    "write_table",
]
