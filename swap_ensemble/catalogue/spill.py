"""Rows set aside on disk, to be read back a slice at a time."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

import pyarrow as pa


@dataclass(frozen=True)
class Spill:
    """An Arrow file of one batch. Its name is new, so a repeated task cannot damage it."""

    path: Path

    @classmethod
    def write(cls, rows: pa.Table, folder: Path) -> Self:
        path = folder / f"{uuid4().hex}.arrow"
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, rows.schema) as writer:
            writer.write_table(rows.combine_chunks())
        return cls(path)

    def view(self) -> pa.RecordBatch:
        """Every row, mapped from the file: only what is looked at takes memory."""
        with pa.memory_map(str(self.path)) as file:
            return pa.ipc.open_file(file).get_batch(0)

    def read(self, start: int, stop: int) -> pa.Table:
        """A copy of some rows, so that the file's pages can be let go."""
        rows = self.view()[start:stop]
        return pa.table([pa.concat_arrays([column]) for column in rows.columns], schema=rows.schema)
