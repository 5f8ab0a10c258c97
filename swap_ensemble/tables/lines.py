"""A text file, plain or packed, as blocks of whole lines."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swap_ensemble.errors import InputError

MAX_ROW_BYTES = 8 * 2**20
BLOCK_BYTES = 4 * 2**20
CUT_MARK = "\N{REPLACEMENT CHARACTER}"
"""Ends the text of a file that stops inside a character, or inside its compressed stream."""
_MAX_LINES_IN_A_ROW = 200


class Block(NamedTuple):
    path: Path
    data: bytes
    lines: range

    def text(self) -> str:
        try:
            return self.data.decode()
        except UnicodeDecodeError as error:
            good, rest = self.data[: error.start], self.data[error.start :]
        if len(rest) <= 4 and b"\n" not in rest:
            return good.decode() + CUT_MARK
        line = self.lines[good.count(b"\n")]
        raise InputError(
            f"{self.path}, line {line} has bytes that are not UTF-8. Save the file as CSV in UTF-8."
        )


def read_blocks(path: Path, size: int, *, skip: int = 0) -> Iterator[Block]:
    """The lines after the first ``skip``, in blocks of about ``size`` bytes."""
    # Latin-1 hands every byte on as it is, so this only finds and evens out the line endings.
    with _unpacked(path) as stream, io.TextIOWrapper(stream, "latin-1") as file:
        for _ in range(skip):
            file.readline(MAX_ROW_BYTES)
        first = skip + 1
        while data := file.read(min(size, BLOCK_BYTES)).encode("latin-1"):
            start, quotes, rest = data.rfind(b"\n") + 1, _count(data, '"'), ""
            for _ in range(_MAX_LINES_IN_A_ROW):  # Finish the last row, if its quotes ever close.
                rest += (line := file.readline(MAX_ROW_BYTES))
                if len(data) - start + len(rest) > MAX_ROW_BYTES:
                    raise InputError(
                        f"{path}, line {first + _count(data, chr(10))}: the row is longer than "
                        f"the limit of {MAX_ROW_BYTES >> 20} MiB. Remove it."
                    )
                if (quotes := quotes + line.count('"')) % 2 == 0 or len(rest) > BLOCK_BYTES:
                    break
            data += rest.encode("latin-1")
            lines = range(first, first := first + _count(data, "\n") + (data[-1:] != b"\n"))
            yield Block(path, data, lines)


def first_bytes(path: Path) -> bytes:
    """Enough of a file, after any gunzipping, to tell its format."""
    with _opened(path) as file:
        return file.read(2**12)


def _count(data: bytes, sign: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(sign)))  # 5 x bytes.count


def _opened(path: Path) -> io.BufferedReader:
    file = path.open("rb")
    if not file.peek().startswith(b"\x1f\x8b"):
        return file
    file.close()
    return io.BufferedReader(_UpToCut(gzip.open(path), path))


@contextmanager
def _unpacked(path: Path) -> Iterator[io.BufferedReader]:
    if first_bytes(path)[257:263] not in (b"ustar\0", b"ustar "):
        yield _opened(path)
        return
    with suppress(tarfile.ReadError), _opened(path) as file, tarfile.open(None, "r|", file) as tar:
        members = (m for m in tar if m.isfile() and not Path(m.name).name.startswith("."))
        if member := next(members, None):
            yield io.BufferedReader(_UpToCut(tar.extractfile(member), path))
            if not next(members, None):
                return
    raise InputError(f"{path} is a tar archive, but not of one whole table. Unpack it first.")


class _UpToCut(io.RawIOBase):
    """A packed stream that gives what it has before a cut, and then a byte that is no UTF-8."""

    def __init__(self, file: Any, path: Path) -> None:
        self._file, self._path = file, path

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto1(buffer)
        except EOFError:
            self._file.close()
            self._file = io.BytesIO(b"\xff")
            return self._file.readinto1(buffer)
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self._path} is damaged ({error}). Copy it again.") from None
