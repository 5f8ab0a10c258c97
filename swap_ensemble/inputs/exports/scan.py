"""One pass over classification exports, which reduces each row to a few small numbers."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swap_ensemble.arrays import Ints
from swap_ensemble.config.reading import GoldsConfig
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import Answers, NoVote, answers_in
from swap_ensemble.inputs.exports.fields import Distinct, parse_json, sessions, without_coordinates
from swap_ensemble.inputs.exports.subjects import Metadata
from swap_ensemble.tables import cells, file_format, read_part
from swap_ensemble.tables.layout import find_layout
from swap_ensemble.tables.rows import Record, Rows

NO_ID, ROUNDED_ID = -1, -2
ANONYMOUS = "not-logged-in"
_REPETITIVE = (
    "user_id",
    "user_name",
    "workflow_id",
    "workflow_name",
    "workflow_version",
    "gold_standard",
    "subject_ids",
)
_NEEDED = ("classification_id", *_REPETITIVE, "metadata", "annotations", "subject_data")
_ROWS_PER_MERGE = 1_000_000
"""Blocks repeat one another's texts, which a merge keeps only once."""


class Scan:
    """The rows of these exports, in the order of the files.

    ``table`` has the dictionary-encoded text columns, ``session``, ``file``, ``line``,
    ``classification_id``, and two codes: ``answers`` into the list of that name, where a text is
    why a row's annotations are unusable, and ``data`` into the rows of ``metadata``.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        settings: GoldsConfig,
        *,
        with_times: bool,
        progress: Callable[[str], None],
    ) -> None:
        self.answers: list[Answers | str] = []
        self.metadata = Metadata(settings)
        self.broken: list[tuple[int, Record]] = []
        self._keep_points, self._with_times = settings.must_hit, with_times
        self._answer_codes: dict[Any, int] = {}
        self._answers_of_text: list[int] = []
        annotations = Distinct(self._add_annotations)
        subject_data = Distinct(self.metadata.add_subject_data)
        merged, blocks, n_rows = [], [], 0
        for file, path in enumerate(paths):
            progress(f"Reading {path.name}")
            for lines, block in self._blocks(file, path):
                texts = block.pop("annotations")
                found = [self._answers_of_text[n] for n in annotations.encode(texts.dictionary)]
                block["answers"] = np.array(found, np.int32)[texts.indices.to_numpy()]
                block["data"] = subject_data.encode(block.pop("subject_data"))
                block["file"] = np.full(lines.size, file, np.uint16)
                blocks.append(pa.table(block | {"line": lines.astype(np.uint32)}))
                if (n_rows := n_rows + lines.size) % _ROWS_PER_MERGE < lines.size:
                    merged.append(pa.concat_tables(blocks).combine_chunks())
                    blocks.clear()
                    progress(f"Reading {path.name}: {n_rows:,} rows so far")
        self.table = pa.concat_tables(merged + blocks) if n_rows else pa.table({})

    def _blocks(self, file: int, path: Path) -> Iterator[tuple[Ints, dict[str, Any]]]:
        needed = (*_NEEDED, "created_at") if self._with_times else _NEEDED
        if file_format(path) == "text":
            layout = find_layout(path)
            rows = Rows(layout, [name for name in needed if name in layout.columns])
            yield from rows.blocks(self._reduce)
            self.broken += [(file, record) for record in rows.broken]
            return
        part = read_part(path)
        table = part.table.select([name for name in needed if name in part.table.column_names])
        try:
            text = [column.cast(pa.string()).fill_null("") for column in table.columns]
        except pa.ArrowException:
            raise InputError(
                f"{path} must hold its JSON as text, as the CSV export does."
            ) from None
        yield part.lines, self._reduce(pa.table(text, table.column_names))

    def _reduce(self, table: pa.Table) -> dict[str, Any]:
        def text(name: str) -> pa.Array:
            if name not in table.column_names:
                return pa.repeat("", len(table))
            return (
                table[name].chunk(0)
                if table[name].num_chunks == 1
                else table[name].combine_chunks()
            )

        block = {name: text(name).dictionary_encode() for name in _REPETITIVE}
        if "user_id" not in table.column_names:  # Before September 2015, the login is the account.
            is_anonymous = pc.starts_with(text("user_name"), ANONYMOUS)
            block["user_id"] = pc.if_else(is_anonymous, "", text("user_name")).dictionary_encode()
        if self._with_times:
            block["created_at"] = text("created_at").dictionary_encode()
        annotations = text("annotations").dictionary_encode()
        return block | {
            "classification_id": _classification_ids(text("classification_id")),
            "session": sessions(text("metadata")),
            "annotations": annotations if self._keep_points else without_coordinates(annotations),
            "subject_data": text("subject_data"),
        }

    def _add_annotations(self, texts: list[str]) -> None:
        for text in texts:
            answers: Answers | str
            try:
                answers = answers_in(parse_json(text, "annotations"))
            except (InputError, NoVote) as error:
                answers = str(error)
            key = answers if isinstance(answers, str) else tuple(answers.items())
            code = self._answer_codes.setdefault(key, len(self.answers))
            if code == len(self.answers):
                self.answers.append(answers)
            self._answers_of_text.append(code)


def _classification_ids(texts: pa.Array) -> pa.Array:
    try:
        return texts.cast(pa.int64())
    except pa.ArrowInvalid:
        tidy = cells.tidy_text(texts)
    restored = cells.restore_ids(tidy)
    digits = pc.if_else(pc.match_substring_regex(restored, r"^\d{1,18}$"), restored, None)
    rounded = pc.and_(restored.is_null(), tidy.is_valid())
    return pc.coalesce(digits.cast(pa.int64()), pc.if_else(rounded, ROUNDED_ID, NO_ID))
