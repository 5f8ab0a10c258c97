"""The one way to read and write a table."""

from swap_ensemble.tables.files import (
    column_names,
    file_format,
    locate,
    numbers,
    output_format,
    read_part,
    read_table,
    table_files,
    write_table,
)

__all__ = [
    "column_names",
    "file_format",
    "locate",
    "numbers",
    "output_format",
    "read_part",
    "read_table",
    "table_files",
    "write_table",
]
