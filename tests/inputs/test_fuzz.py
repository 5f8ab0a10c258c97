"""Whatever a file holds, a reader gives a result or an InputError."""

import gzip
import json
import os
import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.answers import NoVote, VoteRule, answers_in
from swap_ensemble.inputs.golds import read_golds, subject_facts
from swap_ensemble.inputs.subjects import read_subject_export
from swap_ensemble.inputs.votes import read_votes
from swap_ensemble.tables import read_table
from tests.inputs.export_rows import COLUMNS, MISREAD, campaign_rows, save, text

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
CONFIG = Config.parse({"golds": {"must_hit": True}})
PIECES = [b'"', b'""', b",", b";", b"\n", b"\r", b"\0", b"\xff", b" ", b"#", b"{", b"[]", b"-"]
PIECES += [b"1e+999", b"9" * 30, b"NaN", b"null", b"\xef\xbb\xbf", b"\\ud800", "²".encode()]
SUBJECTS = 'subject_id,metadata,locations\n1,"{""#feedback_1_type"":""LENS""}","{""0"":""a""}"\n'
GRID = (MISREAD / "grid-member-ids.csv").read_text().replace(",user2,2,", ",,,")
READERS = {
    "export": (text(campaign_rows()[2:8]), lambda path: read_votes([path], CONFIG)),
    "old export": (text(campaign_rows()[:4], COLUMNS[1:-1]), lambda p: read_votes([p], CONFIG)),
    "votes": ("subject_id,volunteer_id,vote\n1,a,1\n2,b,0\n", lambda p: read_votes([p], CONFIG)),
    "extract": ((MISREAD / "extract.csv").read_text(), lambda p: read_votes([p], CONFIG)),
    "grid": (GRID, lambda p: read_votes([p], CONFIG.updated(votes={"min_version": "1"}))),
    "golds": ("subject_id,gold,hard\n1,1,1\n2,0,\n", lambda p: read_golds(p, CONFIG.golds)),
    "subjects": (SUBJECTS, lambda path: read_subject_export(path, CONFIG.golds)),
    "whitespace": ("# zooid P\nASW1 0.5\nASW2 1e-3\n", read_table),
}
KEYS = ["task", "value", "x", "y", "tool", "label", "#feedback_1_type", "#feedback_1_x", "501"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["T0", "LENS", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        stop = start + rng.choice([0, 0, 1, 5, 50, len(data)])
        data = data[:start] + rng.choice([*PIECES, b"", data[-start:]]) + data[stop:]
    return data


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_gives_a_result_or_a_message(tmp_path, name):
    sample, read = READERS[name]
    rng, outcomes = random.Random(name), set()
    for round_ in range(ROUNDS):
        data = sample.encode()
        try:
            read(save(tmp_path / "f", mutated(data if round_ % 10 else gzip.compress(data), rng)))
            outcomes.add("result")
        except InputError:
            outcomes.add("message")
    assert outcomes == {"result", "message"}


@given(value=JSON, field=st.sampled_from(["annotations", "subject_data", "metadata"]))
def test_one_odd_json_field_costs_at_most_its_own_row(tmp_path_factory, value, field):
    rows = campaign_rows()
    rows[-1][field] = json.dumps(value)
    path = save(tmp_path_factory.getbasetemp() / "odd.csv", rows)
    assert len(read_votes([path], CONFIG.updated(votes={"task": "T0"})).votes) >= len(rows) - 1


@given(value=JSON, metadata=st.dictionaries(st.sampled_from(KEYS), JSON))
def test_any_answer_is_a_vote_or_has_a_reason(value, metadata):
    targets = subject_facts(metadata, CONFIG.golds).targets
    for annotations in (value, [{"task": "T0", "value": value}]):
        with suppress(NoVote):
            assert VoteRule(CONFIG.votes).vote(answers_in(annotations), targets) in (0, 1)
