"""DuckDB, set up to stay off the network, and quoting that keeps users' text out of its SQL."""

import glob
import tempfile
from pathlib import Path
from uuid import uuid4

import duckdb


def connect(**settings: str | int | bool) -> duckdb.DuckDBPyConnection:
    """An in-memory database that downloads no extension. ``settings`` are DuckDB's own."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # DuckDB makes this folder if it has to spill, and removes it on closing.
            "temp_directory": str(Path(tempfile.gettempdir(), f"swap-ensemble-{uuid4().hex}")),
            **settings,
        }
    )
    database.execute("SET enable_progress_bar = false")
    return database


def literal(text: str) -> str:
    """``text`` as an SQL string.

    >>> print(literal("it's"))
    'it''s'
    """
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """``name`` as an SQL column name."""
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """An SQL string that names this one file to a reader: never a pattern, never a URL."""
    return literal(glob.escape(str(path.absolute())))
