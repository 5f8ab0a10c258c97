import gzip
import io
import tarfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from swap_ensemble.errors import InputError
from swap_ensemble.tables import lines, locate, numbers, open_table, read_table, write_table
from swap_ensemble.tables.lines import MAX_ROW_BYTES

CLEAN = "subject_id,score,grade\n-512345678901234567,0.5,A\n2,1.25,B\n3,,C\n"
EXPECTED = {
    "subject_id": [-512345678901234567, 2, 3],
    "score": [0.5, 1.25, np.nan],
    "grade": ["A", "B", "C"],
}
HEADER, FIRST, *REST = CLEAN.splitlines(keepends=True)
AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "a stray cr": CLEAN.replace("\n", "\r\n").replace("A\r", "A\r,,"),
    "no final newline": CLEAN.rstrip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("1.25", '"1,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "header in words": " Subject ID ,SCORE,Grade \n" + FIRST + "".join(REST),
    "empty rows": "\n" + HEADER + "\n" + FIRST + ",,\n  \n" + "".join(REST) + "\n\n",
    "title": "Scores, March run\n\n" + CLEAN,
    "padded title": "Scores,,\n,,\n" + CLEAN,
    "title with a quote": 'Cut-outs of 10"\n' + CLEAN,
    "comments": "# Exported: today\n# by hand\n" + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "pandas index": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate([FIRST, *REST])),
    "R write.table": '"subject_id" "score" "grade"\n"1" -512345678901234567 0.5 "A"\n'
    '"2" 2 1.25 "B"\n"3" 3 NA "C"\n',
    "NA": CLEAN.replace(",,", ",NA,"),
    "ids as floats": CLEAN.replace("\n2,", "\n2.0,"),
    "pasted": HEADER + FIRST + "\ufeff" + HEADER + "".join(REST),
    "pasted in another order": HEADER + FIRST + "grade,score,subject_id\nB,1.25,2\nC,,3\n",
    "aligned": "subject_id  score grade\r\n-512345678901234567 0.5 A\r\n  2 1.25 B \r\n3 -- C\r\n",
    "markdown": f"```csv\n{CLEAN}```\n",
    "totals": CLEAN + "Total,1.75,\n",
    "whitespace": "# a note\n # subject_id  score grade\n-512345678901234567  0.5 A\n"
    "2 1.25\tB\n# more\n3 nan C\n",
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_a_table_reads_the_same_however_it_was_saved(save, form):
    assert_frame_equal(read_table(save(AS_PEOPLE_SAVE_IT[form])), pd.DataFrame(EXPECTED))


@pytest.mark.parametrize("name", ["it's [a] *.csv", "score=3.csv", "таблица"])
def test_gzip_is_told_by_content_and_a_name_is_only_a_name(save, name):
    save("subject_id\n9\n", "it's a b.csv")
    path = save(gzip.compress(CLEAN.encode()), name)
    assert_frame_equal(read_table(path), pd.DataFrame(EXPECTED))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("subject_id,x\n1,2\n\n1.23E+17,3\n", "line 4: the id 1.23E.17 was rounded"),
        ("subject_id,x\n512345678901234560.0,3\n", "line 2: .* rounded"),
        ("subject_id\n" + "".join(f"51234567890123{n}000\n" for n in range(1, 7)), "rounded"),
        (b"subject_id,x\n1,a\n2,caf\xe9\n3,b\n", "line 3 has bytes that are not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN[:-4], "line 4: the file is cut short"),
        (CLEAN + "4,1,A,extra\n", "line 5: the row has 4 fields"),
        ('subject_id,x\n1,"a\nb"\n2,"open\n3,c\n', "line 4: .* stray quote"),
        (gzip.compress(CLEAN.encode())[:-8], "cut short"),
        (gzip.compress(b"subject_id,x")[:-8], "cut short in its header"),
        (gzip.compress(b"id x\n1 2\n# more")[:-8], "line 3: the file is cut short"),
        ("", "is empty"),
        ("subject_id,Score,score\n1,2,3\n", "two columns called 'score'"),
        (b"PK\x03\x04....", "Save the table in it as CSV"),
        (b"PAR1....", "cut short or damaged"),
        ("subject_id,x\n1," + "a" * MAX_ROW_BYTES + "\n", "longer than the limit of 8 MiB"),
    ],
    ids=range(16),
)
def test_lost_or_ambiguous_data_gets_a_message_with_the_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content))


def test_a_gzip_file_cut_anywhere_is_never_read_as_whole(save):
    rows = "".join(f"{n},{n * 7919 % 1000}\n" for n in range(6_000))
    packed = gzip.compress(f"subject_id,x\n{rows}".encode())
    for end in range(len(packed) - 1, len(packed) - 12, -5):
        with pytest.raises(InputError, match="cut short"):
            read_table(save(packed[:end]))


def test_a_row_cut_inside_quotes_does_not_take_the_next_rows_subject(save):
    batch = open_table(save('id,data,subject_id\n1,"{""x\n2,"{""x"":1}",8\n')).read()
    assert batch.table.to_pydict() == {"id": ["2"], "data": ['{"x":1}'], "subject_id": ["8"]}
    assert [row.line for row in batch.broken] == [2]


def test_a_row_is_located_past_blank_lines_and_newlines_in_fields(save):
    path = save('title\nsubject_id,note\n1,"a\nb"\n\n2,c\n,\n3,d\n')
    assert [locate(path, row)[-6:] for row in range(3)] == ["line 3", "line 6", "line 8"]


def test_a_cell_that_is_no_number_is_named(save):
    path = save("subject_id;x\n1;0,5\n2;high\n")
    with pytest.raises(InputError, match="line 3: x is 'high'"):
        numbers(read_table(path), "x", path)


def test_a_comma_that_may_mark_thousands_is_not_guessed(save):
    path = save('subject_id,x\n1,"1,234"\n2,999\n')
    with pytest.raises(InputError, match="line 2: x is '1,234'"):
        numbers(read_table(path), "x", path)


def test_ids_are_integers_only_where_nothing_is_lost(save):
    table = read_table(save("subject_id,object_id,volunteer_id\n007,1e+05,12e3\n8,,0x1\n"))
    assert table["subject_id"].tolist() == ["007", "8"]
    assert table["object_id"].tolist() == [100_000, pd.NA]
    assert table["volunteer_id"].tolist() == ["12e3", "0x1"]


def test_a_word_in_a_cell_is_not_taken_for_a_header(save):
    assert list(read_table(save("name,note\na,bad id here\nb,so is this\n"))) == ["name", "note"]


@pytest.mark.parametrize(("cell", "expected"), [("NA", [0.5, None]), ('"1,5"', ["0.5", "1,5"])])
def test_a_block_gives_floats_only_where_all_are_plain(save, cell, expected):
    (batch,) = open_table(save(f"subject_id,x\n1,0.5\n2,{cell}\n")).batches(floats=["x"])
    assert batch.table.to_pydict() == {"subject_id": ["1", "2"], "x": expected}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
@pytest.mark.parametrize("block_bytes", [1, 30])
def test_where_the_blocks_end_makes_no_difference(save, monkeypatch, form, block_bytes):
    file = open_table(save(AS_PEOPLE_SAVE_IT[form]))
    whole = file.read()
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    parts = file.read()
    assert (parts.table, parts.lines.tolist()) == (whole.table, whole.lines.tolist())
    assert not parts.broken


@pytest.mark.parametrize("last", ["Total,3,\n", "TOTAL\n\n", '"Grand Total",3,4,5'])
def test_only_a_last_row_is_a_total(save, last):
    batch = open_table(save(f"user_name,x,y\ntotal,1,\nann,2,\n{last}")).read(["x"])
    assert (batch.text("x").to_pylist(), batch.broken) == (["1", "2"], [])


@pytest.mark.parametrize("header", ["subject_id", "name"])
def test_a_markdown_fence_round_a_list_is_no_id(save, header):
    table = read_table(save(f"```text\n{header}\n5\n7\n```\n"))
    assert table.to_dict("list") == {header: [5, 7]}


def test_a_no_break_space_makes_no_second_person(save):
    table = read_table(save("volunteer_id\nAnn Lee\nAnn\N{NO-BREAK SPACE}Lee\N{NO-BREAK SPACE}\n"))
    assert table["volunteer_id"].tolist() == ["Ann Lee"] * 2


def archive(contents, mode):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as tar:
        for name, text in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_tar_archive_of_one_table_is_that_table(save, mode):
    path = save(archive({"._t.csv": "macOS", "t.csv": CLEAN}, mode))
    assert_frame_equal(read_table(path), pd.DataFrame(EXPECTED))
    with pytest.raises(InputError, match="tar archive, but not of one whole table"):
        read_table(save(archive({"t.csv": CLEAN, "u.csv": CLEAN}, mode)))


def test_a_tar_archive_cut_in_its_table_is_never_read_as_whole(save):
    text = "subject_id,x\n" + "".join(f"{n},{n * 7919 % 1000}\n" for n in range(40_000))
    for mode in ("w", "w:gz"):
        packed = archive({"t.csv": text}, mode)
        with pytest.raises(InputError, match=r"cut short|not of one whole table"):
            read_table(save(packed[: len(packed) // 2]))


def test_paths_may_be_strings(tmp_path):
    write_table(pd.DataFrame(EXPECTED), name := str(tmp_path / "t.csv"))
    assert_frame_equal(read_table(name), pd.DataFrame(EXPECTED))
    assert locate(name, 1) == f"{name}, line 3"


def test_long_ids_stored_as_floats_are_refused(tmp_path):
    pd.DataFrame({"subject_id": [1.0, 5.12e17]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match=r"row 2: .* rounded"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    "ending", [".csv", ".csv.gz", ".tsv", ".parquet", ".fits", ".fits.gz", ".vot", ".ecsv"]
)
def test_euclid_ids_and_floats_survive_every_format(tmp_path, ending):
    frame = pd.DataFrame(
        {
            "subject_id": [-512345678901234567, 2712345678901234567],
            "object_id": pd.array([None, -512345678901234569], "Int64"),
            "x": [0.1 + 0.2, np.nan],
            "note": ["=1+1", "é, ok"],
        }
    )
    write_table(frame, tmp_path / f"t{ending}")
    assert_frame_equal(read_table(tmp_path / f"t{ending}"), frame, check_exact=True)


def test_parquet_is_compressed(tmp_path):
    write_table(pd.DataFrame({"n_votes": np.full(100_000, 7)}), tmp_path / "t.parquet")
    assert (tmp_path / "t.parquet").stat().st_size < 100_000


def test_a_folder_of_mixed_formats_is_one_table(tmp_path, save):
    save("subject_id,x\n1,2\n", "a.csv")
    save("", "_SUCCESS")
    write_table(pd.DataFrame({"Subject_ID": ["b7"], "x": [0.5]}), tmp_path / "b.parquet")
    assert read_table(tmp_path).to_dict("list") == {"subject_id": ["1", "b7"], "x": [2, 0.5]}


def test_text_is_never_written_as_a_formula(tmp_path):
    write_table(pd.DataFrame({"=a": ["=cmd()", "@x", "-5", "-5+1"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=a", "'=cmd()", "'@x", "-5", "'-5+1"]


def test_the_real_whitespace_tables_are_read(shared):
    grades = read_table(shared / "cfhtls" / "expert-grades.txt")
    assert grades.shape == (429, 9)
    assert grades.loc[0, ["zooid", "expert_grade"]].tolist() == ["ASW00010he", 1.3]
    assert read_table(shared / "cfhtls" / "stage1-scores.txt").shape == (6309, 4)


@given(
    rows=st.lists(
        st.tuples(st.integers(-(2**63) + 1, 2**63 - 1), st.text("ab,;\t\"'=\n é#", min_size=1)),
        min_size=1,
    )
)
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    frame = pd.DataFrame([(n, f"x{text}x") for n, text in rows], columns=["subject_id", "note"])
    write_table(frame, path)
    assert_frame_equal(read_table(path), frame)
