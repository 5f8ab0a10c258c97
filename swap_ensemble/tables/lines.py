"""A text file, plain or packed, as blocks of whole lines.

Arrow's streaming reader cannot take this over. It counts rows and not lines, and it joins a row
that is cut inside quotes to the next one without complaint, giving one's vote the other's subject.
"""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from swap_ensemble.errors import InputError

MAX_ROW_BYTES = 8 * 2**20
BLOCK_BYTES = MAX_ROW_BYTES
CUT_MARK = "\N{REPLACEMENT CHARACTER}"
"""Ends the text of a file that stops inside a character, or inside its compressed stream."""
_MAX_LINES_IN_A_ROW = 200


class Block(NamedTuple):
    path: Path
    data: bytearray
    lines: range

    def is_whole_text(self) -> bool:
        """Whether it is UTF-8, and not cut. Decoding it would hold up the other threads."""
        ends = pa.array([0, len(self.data)], pa.int32()).buffers()[1]
        try:
            pa.StringArray.from_buffers(1, ends, pa.py_buffer(self.data)).validate(full=True)
        except pa.ArrowInvalid:
            return False
        return not self.data.endswith(CUT_MARK.encode())

    def text(self) -> str:
        try:
            return self.data.decode().replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            good, rest = self.data[: error.start], self.data[error.start :]
        if len(rest) <= 4 and b"\n" not in rest:
            return good.decode().replace("\r\n", "\n") + CUT_MARK
        line = self.lines[good.count(b"\n")]
        raise InputError(
            f"{self.path}, line {line} has bytes that are not UTF-8. Save the file as CSV in UTF-8."
        )


def read_blocks(path: Path, size: int, *, skip: int = 0) -> Iterator[Block]:
    """The lines after the first ``skip``, in blocks of about ``size`` bytes."""
    with _unpacked(path) as file:
        first, size = 1, min(size, BLOCK_BYTES)
        # The room to spare lets the last row be added without a copy.
        while n_read := file.readinto(memoryview(data := bytearray(size + size // 8))[:size]):
            del data[n_read:]
            start, quotes = data.rfind(b"\n") + 1, _count(data, b'"')
            for _ in range(_MAX_LINES_IN_A_ROW):  # Finish the last row, if its quotes ever close.
                data += (line := file.readline(MAX_ROW_BYTES))
                if (quotes := quotes + line.count(b'"')) % 2 == 0 or len(data) > n_read + 2**20:
                    break
            if len(data) - start > MAX_ROW_BYTES:
                number = first + _count(data[:start], b"\n")
                raise InputError(
                    f"{path}, line {number}: the row is longer than the limit of "
                    f"{MAX_ROW_BYTES >> 20} MiB. Remove it."
                )
            if b"\r" in data and re.search(rb"\r(?!\n)", data):
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            while first <= skip and data:
                del data[: data.find(b"\n") + 1 or None]
                first += 1
            if data:
                end = first + _count(data, b"\n") + (not data.endswith(b"\n"))
                yield Block(path, data, range(first, first := end))


def first_bytes(path: Path) -> bytes:
    """Enough of a file, after any gunzipping, to tell its format."""
    with _opened(path) as file:
        return file.read(2**12)


def _count(data: bytearray, sign: bytes) -> int:
    """``data.count`` at several times the speed, in slices that fit the processor's cache."""
    values = np.frombuffer(data if sign in data else b"", np.uint8)
    slices = (values[start : start + 2**19] for start in range(0, values.size, 2**19))
    return sum(int(np.count_nonzero(part == ord(sign))) for part in slices)


def _opened(path: Path) -> io.BufferedReader:
    with path.open("rb") as file:
        is_gzipped = file.read(2) == b"\x1f\x8b"
    return io.BufferedReader(_Stream(gzip.open(path), path)) if is_gzipped else path.open("rb")


@contextmanager
def _unpacked(path: Path) -> Iterator[io.BufferedReader]:
    if (start := first_bytes(path))[257:263] not in (b"ustar\0", b"ustar "):
        with _opened(path) as file:
            only_cr = b"\n" not in start and b"\r" in start[:-1]
            yield io.BufferedReader(_Stream(file, path, b"\r")) if only_cr else file
        return
    with suppress(tarfile.ReadError), _opened(path) as file, tarfile.open(None, "r|", file) as tar:
        members = (m for m in tar if m.isfile() and not Path(m.name).name.startswith("."))
        if member := next(members, None):
            yield io.BufferedReader(_Stream(tar.extractfile(member), path))
            if not next(members, None):
                return
    raise InputError(f"{path} is a tar archive, but not of one whole table. Unpack it first.")


class _Stream(io.RawIOBase):
    """What a packed file has before any cut, and then a byte that is no UTF-8."""

    def __init__(self, file: Any, path: Path, newline: bytes = b"\n") -> None:
        self._file, self._path, self._newline = file, path, newline

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read1(min(len(buffer), 2**18)).replace(self._newline, b"\n")
        except EOFError:
            self._file.close()
            data, self._file = b"\xff", io.BytesIO()
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self._path} is damaged ({error}). Copy it again.") from None
        buffer[: len(data)] = data
        return len(data)
