import csv
import gzip
import json
import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swap_ensemble.config import Config
from swap_ensemble.errors import InputError
from swap_ensemble.inputs.exports.fields import MAX_JSON_DEPTH
from swap_ensemble.inputs.votes import read_votes
from swap_ensemble.tables import lines as blocks
from tests.inputs.export_rows import (
    COLUMNS,
    DUD,
    MARK,
    SIM,
    campaign_rows,
    row,
    save,
    skipped,
    text,
    votes,
)

ROWS = campaign_rows()
CLEAN = text(ROWS)
VOTES = [
    (subject, volunteer, int(subject % 2 or (subject, volunteer) == (502, "tabNone")))
    for subject in (501, 502, 503, 504)
    for volunteer in ("7", "tabNone", "9")
]


def changed(**changes):
    return [each | {name: change(each[name]) for name, change in changes.items()} for each in ROWS]


def without(*names):
    return [name for name in COLUMNS if name not in names]


SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bom and crlf": "\ufeff" + text(ROWS, lineterminator="\r\n"),
    "semicolons": text(ROWS, delimiter=";"),
    "tabs, all quoted": text(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "header in words": ",".join(COLUMNS).replace("_", " ").title() + CLEAN[CLEAN.index("\n") :],
    "title and empty rows": "My export\n\n" + CLEAN.replace("\n103,", "\n\n" + "," * 13 + "\n103,"),
    "bare separators": CLEAN + "," * 13 + "\n",
    "pandas": pd.DataFrame(changed(user_id=lambda n: n and float(n))).to_csv(),
    "R": text(changed(user_id=lambda n: n or "NA", gold_standard=lambda _: "NA")),
    "shuffled": text(random.Random(1).sample(ROWS, len(ROWS))),
    "pasted": text(ROWS[:8]) + "\ufeff" + text(ROWS[5:]),
    "pasted with another layout": text(ROWS[:8]) + text(ROWS[5:], without("user_ip", "expert")),
    "other dates": text(changed(created_at=lambda _: "04/03/25 9:00")),
    "indented json": text(changed(annotations=lambda a: json.dumps(json.loads(a), indent=1))),
    "late session": text(changed(metadata=lambda m: '{"a":"' + "x" * 200 + '",' + m[1:])),
    "before May 2016": text(ROWS, without("subject_ids")),
    "before March 2016": text(ROWS[::-1], without("subject_ids", "classification_id")),
    "no ids, dotted dates": text(
        changed(created_at=lambda t: f"24.03.2025 {t[11:19]}")[::-1], without("classification_id")
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_an_export_reads_the_same_however_it_was_saved(read, form):
    reading = read(SAME[form])
    assert votes(reading) == VOTES
    assert reading.golds.to_dict() == {501: 1, 502: 0}
    assert reading.subjects["object_id"].dropna().to_dict() == {503: -512345678901234567}
    assert not skipped(reading)


def test_an_export_may_be_parquet(tmp_path):
    pd.DataFrame(changed(user_id=lambda n: n or None)).to_parquet(tmp_path / "e.parquet")
    assert votes(read_votes([tmp_path / "e.parquet"], Config())) == VOTES


def test_subject_data_that_is_not_keyed_by_subject_costs_no_row(read):
    flat = json.dumps({"retired": {"id": 1}, "name": "a.png"})
    assert votes(read([row(1, 7, 501, [], subject_data=flat)])) == [(501, 7, 0)]


def test_before_user_ids_a_login_is_one_volunteer_across_sessions(read):
    rows = [row(1, 7, 501, [], session="a"), row(2, 7, 502, [], session="b")]
    assert set(read(text(rows, without("user_id"))).votes["volunteer_id"]) == {"login7"}


def test_dates_that_allow_two_orders_are_refused_when_there_are_no_ids(read):
    dates = ["03/03/2016", "01/02/2016", "02/01/2016"]
    rows = [row(n, 7, 501 + n, [], created_at=date) for n, date in enumerate(dates)]
    with pytest.raises(InputError, match="the day or the month"):
        read(text(rows, without("classification_id")))


@given(order=st.permutations(ROWS), split=st.integers(1, 11), overlap=st.integers(0, 5))
def test_overlapping_exports_in_any_order_give_one_stream(tmp_path_factory, order, split, overlap):
    folder = tmp_path_factory.getbasetemp()
    parts = {"late.csv": order[split:], "early.csv": order[: split + overlap]}
    reading = read_votes([save(folder / name, rows) for name, rows in parts.items()], Config())
    assert votes(reading) == VOTES
    assert reading.ledger.n_rows - reading.ledger.left_out.total() == len(ROWS)


def test_one_id_on_two_subjects_is_reported(read):
    reading = read([row(5, 7, 501, []), row(5, 7, 502, [])])
    assert votes(reading) == [(501, 7, 0)]
    assert "such as 5, with another subject" in reading.ledger.notes[0]


def test_an_export_with_a_hole_is_named_and_filled(read):
    reading = read(ROWS[:9], ROWS[:3] + ROWS[6:])
    assert votes(reading) == VOTES
    (note,) = reading.ledger.notes
    assert "1.csv has a hole: it is missing 3 classifications, with ids from 103 to 105" in note
    assert not read(ROWS[:9], ROWS[4:]).ledger.notes


@pytest.mark.parametrize("cut", [2, 3, 10, 90, 200])
def test_a_cut_last_line_invents_no_subject(read, cut):
    reading = read(CLEAN[:-cut])
    assert votes(reading) == VOTES[:-1]
    assert "cut short" in skipped(reading)[13]


def test_a_cut_gzip_file_gives_its_whole_rows_and_says_so(read):
    reading = read(gzip.compress(CLEAN.encode())[:-30])
    assert 0 < len(reading.votes) < len(ROWS)
    assert votes(reading) == VOTES[: len(reading.votes)]
    assert "cut short" in skipped(reading)[len(reading.votes) + 2]


def test_a_whole_copy_of_a_cut_row_counts(read):
    assert votes(read(CLEAN[:-2], ROWS[-1:])) == VOTES


@pytest.mark.parametrize("block_bytes", [700, 1500, 2**22])
def test_broken_rows_are_reported_by_their_true_lines(read, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    deep = "[" * (MAX_JSON_DEPTH + 5) + "]" * (MAX_JSON_DEPTH + 5)
    rows = [
        row(1, 7, 501, MARK, workflow_name="two\nlines"),
        row(2, 7, 502, [], annotations="[{"),
        row(3, 7, 503, [], subject_ids="503;504"),
        row(4, 7, 505, None),
        row(5, 7, 506, [], annotations=deep),
        row(6, "1.23E+17", 507, []),
        row(7, 7, 508, [], subject_data="{oops"),
        row(8, 7, 509, []),
    ]
    cut = text([row(9, 7, 510, [])]).splitlines()[1][:130]
    tail = text([row(10, 7, 511, MARK)]).splitlines()[1]
    reading = read(f"{text(rows)}\n{cut}\n{tail}\n1,2,3\n")
    assert votes(reading) == [(501, 7, 1), (509, 7, 0), (511, 7, 1)]
    assert skipped(reading) == {
        4: "annotations is not valid JSON",
        5: "the classification has several subjects",
        6: "task T0 was not answered",
        7: f"annotations is nested past the limit of {MAX_JSON_DEPTH} levels",
        8: "the user id was rounded, as spreadsheets do to long numbers",
        9: "subject_data is not valid JSON",
        12: "the row is cut short, or has a stray quote",
        14: "the row has 3 fields where the header has 14",
    }


def test_a_field_of_several_megabytes_is_read(read):
    rows = [ROWS[0], row(101, 9, 501, MARK * 60_000), ROWS[-1]]
    assert read(rows).votes["vote"].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text([]), "no rows below the header"),
        (text(changed(classification_id=lambda _: "6.12E+08")), "12 x the classification id was"),
        (text([row(1, 7, 501, None)]), r"task T0 was not answered \(first at .*, line 2\)"),
        (text(changed(workflow_name=lambda _: "é")).encode("cp1252"), "line 2 .* not UTF-8"),
        ("a,b\n1,2\n", "neither a classification export"),
    ],
    ids=range(5),
)
def test_a_run_with_nothing_usable_says_why(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_anonymous_volunteers_are_their_session_or_else_their_name(read):
    rows = [
        row(1, None, 501, [], session="abc"),
        row(2, None, 502, [], session="abc"),
        row(3, None, 503, [], metadata="{}", user_name="not-logged-in-f0"),
    ]
    assert read(rows).votes["volunteer_id"].tolist() == ["abc", "abc", "not-logged-in-f0"]


def test_a_volunteer_who_logs_in_mid_session_is_one_person_unless_the_tab_is_shared(read):
    users = [(None, "mine"), (7, "mine"), (None, "class"), (8, "class"), (9, "class")]
    reading = read([row(n, user, 501, [], session=tab) for n, (user, tab) in enumerate(users)])
    assert reading.votes["volunteer_id"].tolist() == ["7", "7", "class", "8", "9"]
    assert reading.ledger.counts["rows_linked_to_a_login"] == 1


def test_gold_mode_marks_no_gold_and_is_counted(read):
    rows = [row(1, 7, 501, MARK, gold_standard="true", expert="expert"), row(2, 8, 501, [])]
    reading = read(rows)
    assert (len(reading.votes), len(reading.golds)) == (2, 0)
    assert reading.ledger.counts["gold_mode_rows"] == 1
    assert votes(read(rows, config={"votes": {"count_gold_mode": False}})) == [(501, 8, 0)]


def test_golds_match_exactly_under_any_key_and_unknown_values_are_reported(read):
    kinds = ["sim", "empty", "real", "sim ", "simulated"]
    rows = [
        row(n, 7, n, [], about={"#kind": kind, "#hard": n == 3}) for n, kind in enumerate(kinds)
    ]
    golds = {"key": "#kind", "lens": ["sim"], "dud": ["empty"], "test": ["real"]}
    reading = read(rows, config={"golds": golds | {"hard_key": "#hard", "hard": ["true"]}})
    assert reading.golds.to_dict() == {0: 1, 1: 0, 3: 1}
    assert reading.hard.tolist() == [3]
    assert "'simulated' (1)" in reading.ledger.notes[0]


def test_conflicting_golds_are_refused_until_a_gold_table_settles_them(read, tmp_path):
    exports = [row(1, 7, 501, [], about=SIM)], [row(2, 8, 501, [], about=DUD)]
    with pytest.raises(InputError, match="subject 501 conflicting values of gold"):
        read(*exports)
    reading = read(*exports, golds=save(tmp_path / "golds.csv", "subject_id,gold\n501,0\n"))
    assert reading.golds.to_dict() == {501: 0}
    assert "--golds overrules" in reading.ledger.notes[0]


def test_a_rounded_object_id_is_reported_and_never_passed_on(read):
    reading = read([row(1, 7, 501, [], about={"#object_id": "-5.12E+17"})])
    assert reading.subjects["object_id"].isna().all()
    assert "was rounded" in reading.ledger.notes[0]


def test_under_must_hit_a_mark_beside_the_sim_is_a_no(read):
    place = {"#feedback_1_x": "100", "#feedback_1_y": "100", "#feedback_1_tolerance": "10"}
    clicks = [
        [{"x": 106, "y": 107}],
        [{"x": 107, "y": 108}],
        [{"x": 0, "y": 0}, {"x": 99, "y": 99}],
    ]
    rows = [row(n, n + 1, 501, marks, about=SIM | place) for n, marks in enumerate(clicks)]
    rows.append(row(9, 1, 502, [{"x": 0, "y": 0}], about=DUD | place))
    assert read(rows).votes["vote"].tolist() == [1, 1, 1, 1]
    assert read(rows, config={"golds": {"must_hit": True}}).votes["vote"].tolist() == [1, 0, 1, 1]


def test_the_des_subject_export_has_61_sims_and_41_duds(read, shared):
    reading = read(ROWS[6:], subjects=shared / "exports" / "space-warps-des-subjects.csv")
    assert reading.golds.value_counts().to_dict() == {1: 61, 0: 41}
    assert len(reading.hard) == 20
    assert reading.subjects.loc[72109409, "image"].endswith("b3a48c089fa2.png")
