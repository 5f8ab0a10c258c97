"""A plain or gzipped UTF-8 file as blocks of whole lines, within the limit on a row's size."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from swap_ensemble.errors import InputError

MAX_ROW_BYTES = 8 * 2**20
BLOCK_BYTES = 4 * 2**20
_LINES_IN_A_ROW = 200
"""How far back from a block's end to look for the start of a row that spans lines."""
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|$)")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class CutFileError(InputError):
    """A compressed file ends early."""


def read_blocks(path: Path, *, skip: int = 0, size: int = 0) -> Iterator[bytes]:
    """The file after ``skip`` lines, in blocks of about ``size`` bytes that end with a row."""
    rest, offset = b"", 0
    for chunk in _chunks(path, size or BLOCK_BYTES):
        data = rest + chunk
        end = _last_row_end(data)
        if max(_first_line_size(data), len(data) - end) > MAX_ROW_BYTES:
            raise InputError(
                f"{path} has a row longer than the limit of {MAX_ROW_BYTES >> 20} MiB, "
                f"near byte {offset + end:,}. Remove that row."
            )
        block, skip = _after_lines(data[:end], skip)
        rest, offset = data[end:], offset + end
        if block:
            yield block
    if block := _after_lines(rest, skip)[0]:
        yield block


def check_lines(lines: Sequence[str], first: int, path: Path) -> None:
    """Refuse lines that hold the escapes left by bytes that are not UTF-8."""
    for number, line in enumerate(lines, first):
        # Only a file that was cut can end inside a character.
        if not line.isascii() and _NOT_UTF8.search(line if line[-1] in "\r\n" else line[:-3]):
            raise InputError(
                f"{path}, line {number} has bytes that are not UTF-8. Save it as CSV in UTF-8."
            )


def count_byte(data: bytes, sign: str) -> int:
    """``bytes.count`` at several times the speed, and without holding up other threads."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(sign)))


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _chunks(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        if not is_gzipped(path):
            yield from iter(lambda: file.read(size), b"")
            return
        unpacked, chunk = gzip.GzipFile(fileobj=file), bytearray()
        try:
            while piece := unpacked.read1(size):
                chunk += piece
                if len(chunk) >= size:
                    yield bytes(chunk)
                    chunk.clear()
            yield bytes(chunk)
        except EOFError:
            yield bytes(chunk)
            raise CutFileError(f"{path} is cut short. Download or copy it again.") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is damaged ({error}). Download or copy it again.") from None


def _first_line_size(data: bytes) -> int:
    return data.find(b"\n") + 1 or data.find(b"\r") + 1 or len(data)


def _last_row_end(data: bytes) -> int:
    """After the last line ending that is outside quotes, or failing that after the very last."""
    last = end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    quotes = count_byte(data, '"') - data.count(b'"', end)
    for _ in range(_LINES_IN_A_ROW):
        if quotes % 2 == 0 or not end:
            break
        previous = data.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', previous, end), previous
    return end if end and quotes % 2 == 0 else last


def _after_lines(block: bytes, count: int) -> tuple[bytes, int]:
    """The block without up to ``count`` first lines, and how many are still to be dropped."""
    start = 0
    while count and start < len(block) and (line := _LINE.match(block, start)):
        start, count = line.end(), count - 1
    return block[start:], count
