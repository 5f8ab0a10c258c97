"""A plain or gzipped UTF-8 file as blocks of whole lines, within the limit on a row's size."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from io import BufferedIOBase, StringIO
from pathlib import Path

import numpy as np

from swap_ensemble.errors import InputError

MAX_ROW_BYTES = 8 * 2**20
HALF_A_CHARACTER = "\N{REPLACEMENT CHARACTER}"
BLOCK_BYTES = MAX_ROW_BYTES
_LINES_IN_A_ROW = 200
"""How far back from a block's end to look for the start of a row that spans lines."""
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|$)")


class CutFileError(InputError):
    """A compressed file ends early."""


def read_blocks(path: Path, *, skip: int = 0, size: int = 0) -> Iterator[bytearray]:
    """The file after ``skip`` lines, in blocks of about ``size`` bytes that end with a row."""
    rest, offset, more = bytearray(), 0, True
    with gzip.open(path) if _is_gzipped(path) else path.open("rb") as file:
        while more:
            block = bytearray(len(rest) + max(size or BLOCK_BYTES, len(rest)))
            block[: len(rest)] = rest
            more, is_cut = _fill(block, len(rest), file, path)
            end = _last_row_end(block) if more else len(block)
            if max(_first_line_size(block), len(block) - end) > MAX_ROW_BYTES:
                raise InputError(
                    f"{path} has a row longer than the limit of {MAX_ROW_BYTES >> 20} MiB, "
                    f"near byte {offset:,}. Remove that row."
                )
            rest, offset = block[end:], offset + end
            del block[end:]
            while skip and block and (line := _LINE.match(block)):
                del block[: line.end()]
                skip -= 1
            if block:
                yield block
    if is_cut:
        raise CutFileError(f"{path} is cut short. Download or copy it again.")


def decode_lines(block: bytearray, first: int, path: Path) -> list[str]:
    """The lines of a block that starts on line ``first``. Half a last character becomes a mark."""
    try:
        text, size = codecs.utf_8_decode(block, "strict", False)
    except UnicodeDecodeError as error:
        line = first + block.count(b"\n", 0, error.start)
        raise InputError(
            f"{path}, line {line} has bytes that are not UTF-8. Save the file as CSV in UTF-8."
        ) from None
    return StringIO(text + HALF_A_CHARACTER * (size < len(block)), newline="").readlines()


def count_byte(data: bytearray, sign: str) -> int:
    """``data.count`` at several times the speed, in slices that fit the processor's cache."""
    values, step = np.frombuffer(data, np.uint8), 2**19
    slices = (values[start : start + step] for start in range(0, len(data), step))
    return sum(int(np.count_nonzero(part == ord(sign))) for part in slices)


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _fill(block: bytearray, start: int, file: BufferedIOBase, path: Path) -> tuple[bool, bool]:
    """Read into ``block`` from ``start``. Does more follow, and is the file cut?"""
    is_cut = False
    try:
        while start < len(block) and (count := file.readinto1(memoryview(block)[start:])):
            start += count
    except EOFError:
        is_cut = True
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Download or copy it again.") from None
    more = start == len(block)
    del block[start:]
    return more, is_cut


def _first_line_size(data: bytearray) -> int:
    return data.find(b"\n") + 1 or data.find(b"\r") + 1 or len(data)


def _last_row_end(data: bytearray) -> int:
    """After the last line ending that is outside quotes, or failing that after the very last."""
    last = end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
    quotes = count_byte(data, '"') - data.count(b'"', end)
    for _ in range(_LINES_IN_A_ROW):
        if quotes % 2 == 0 or not end:
            break
        previous = data.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', previous, end), previous
    return end if end and quotes % 2 == 0 else last
