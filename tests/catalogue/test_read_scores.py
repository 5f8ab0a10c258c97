import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from swap_ensemble.catalogue import chosen_feeds, open_catalogue, pieces, read_scores, scores
from swap_ensemble.errors import InputError
from swap_ensemble.tables import lines, write_table

EUCLID = [-512345678901234567, 2712345678901234567, 2712345678901234568]


@pytest.fixture
def files(tmp_path):
    """Write text files by name, and give back the first part of each name."""

    def write(contents):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        return list(dict.fromkeys(tmp_path / name.split("/")[0] for name in contents))

    return write


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(pieces, "PART_ROWS", 64)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 2000)


def survey(n=300):
    rng = np.random.default_rng(0)
    ids = pd.Index(rng.integers(-(2**62), 2**62, n), name="subject_id")
    return pd.DataFrame(rng.random((n, 2)), ids, ["a", "b"])


def as_dict(read):
    return {name: column.dropna().to_dict() for name, column in read.table.items()}


def test_the_default_classifiers_are_the_numbers_that_are_not_ids_truth_or_positions(files):
    header = ",subject_id,tile_id,RA,Dec(deg),expert_grade,truth,X,note,blank,Zoobot,vit"
    paths = files({"n.csv": f"{header}\n0,7,1,2.5,3.5,2,1,1,hi,,0.9,3\n1,8,1,2,3,0,0,2,ho,,0.1,\n"})

    read = read_scores(paths, keep=["ra"])

    assert as_dict(read) == {"Zoobot": {7: 0.9, 8: 0.1}, "vit": {7: 3}}
    assert read.kept["ra"].to_dict() == {7: 2.5, 8: 2}
    assert read.report.lines()[-1] == "2 subjects, with the classifiers Zoobot, vit"


def test_clashing_names_take_their_files_stem_and_each_join_is_counted(files):
    paths = files({"a.csv": "id,score\n1,.1\n2,.2\n3,.3\n", "b.csv": "Object ID,score\n4,4\n3,3\n"})

    read = read_scores(paths)

    assert as_dict(read) == {"a.score": {1: 0.1, 2: 0.2, 3: 0.3}, "b.score": {3: 3, 4: 4}}
    assert [(table.rows, table.matched) for table in read.report.tables] == [(3, 1), (2, 1)]
    assert as_dict(read_scores(paths, columns=["b"])) == {"score": {3: 3, 4: 4}}


def test_tables_that_share_no_id_are_refused_with_an_example_of_each(files):
    paths = files({"a.csv": "id,a\n1,.1\n", "b.csv": "id,b\n1,.1\n", "c.csv": "id,c\nx9,.1\n"})

    with pytest.raises(InputError, match=r"No row of .*c.csv \(id such as x9\) matched any"):
        read_scores(paths)


def test_a_repeated_row_counts_once(files):
    read = read_scores(files({"n.csv": "id,a,b\n1,.5,\n2,.1,1\n1,.5,7\n"}))

    assert as_dict(read) == {"a": {1: 0.5, 2: 0.1}, "b": {1: 7, 2: 1}}
    assert read.report.tables[0].repeated == 1


def test_an_object_on_two_tiles_takes_each_classifiers_higher_score(files):
    read = read_scores(files({"n.csv": "id,a,b\n1,.5,3\n2,.1,1\n1,.6,2\n3,0,0\n3,0,0\n"}))

    assert as_dict(read) == {"a": {1: 0.6, 2: 0.1, 3: 0}, "b": {1: 3, 2: 1, 3: 0}}
    assert "2 repeated (1 with two scores, of which the higher" in read.report.lines()[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,.5\n2,.1\n\n1,.6\n2,0\n", r"1 has two scores for a, 0.5 and 0.6 .*line 2.*line 5"),
        ("1,.5\n2,.1\n3,high\n", r"n.csv, line 4: a is 'high', which is not a score"),
        ("1,.5\n,.1\n", "n.csv, line 3: subject_id is empty"),
        ("1,.5\n1.23E+17,.1\n", "n.csv, line 3: the id 1.23E.17 was rounded"),
        ("", "n.csv has no rows"),
        (",\n", "n.csv has no rows"),
    ],
)
def test_bad_rows_are_named(files, rows, message):
    with pytest.raises(InputError, match=message):
        read_scores(files({"n.csv": f"subject_id,a\n{rows}"}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["c"]}, r"no column c in .*n.csv \(id, a\)"),
        ({"keep": ["ra"]}, "no column ra .* Correct --keep"),
        ({"id_column": "name"}, "No table has the id column name"),
    ],
)
def test_a_column_that_no_table_has_is_named(files, options, message):
    with pytest.raises(InputError, match=message):
        read_scores(files({"n.csv": "id,a\n1,2\n"}), **options)


def test_long_and_negative_ids_join_exactly_across_formats(tmp_path):
    for n, ending in enumerate(["csv", "parquet", "fits", "csv.gz"]):
        table = pd.DataFrame({"object_id": EUCLID, f"n{n}": [1.0, 2, 3]}).sample(
            frac=1, random_state=n
        )
        write_table(table, tmp_path / f"n{n}.{ending}")

    read = read_scores([tmp_path])

    assert as_dict(read) == {f"n{n}": dict(zip(EUCLID, [1, 2, 3], strict=True)) for n in range(4)}


def test_one_text_id_makes_every_id_text(files):
    read = read_scores(files({"a.csv": "id,a\n7,1\n8,2\n", "b.csv": "id,b\n7,3\n007,4\n"}))

    assert as_dict(read) == {"a": {"7": 1, "8": 2}, "b": {"007": 4, "7": 3}}


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet", "fits"])
def test_a_table_read_in_many_pieces_is_the_whole_table(tmp_path, small_parts, ending):
    table = survey().assign(note='two\nlines, "quoted"' if "csv" in ending else "x")
    write_table(table.reset_index(), tmp_path / f"n.{ending}")

    read = read_scores([tmp_path / f"n.{ending}"], keep=["note"])

    pd.testing.assert_frame_equal(read.table.join(read.kept), table.sort_index(), check_exact=True)


def test_a_fault_deep_in_a_long_file_is_named_by_its_own_line(tmp_path, small_parts):
    rows = survey().to_csv().splitlines()
    rows[250] += ",1"
    (tmp_path / "n.csv.gz").write_bytes(gzip.compress("\n".join(rows).encode()))

    with pytest.raises(InputError, match=r"n\.csv\.gz, line 251: the row has 4 fields"):
        read_scores([tmp_path / "n.csv.gz"])


def test_long_pasted_tables_follow_each_header(files, small_parts):
    table = survey()
    swapped = files({"swapped.csv": table[:100].to_csv() + table[100:][["b", "a"]].to_csv()})

    pd.testing.assert_frame_equal(read_scores(swapped).table, table.sort_index())


@pytest.mark.parametrize("ending", ["csv.gz", "parquet", "fits"])
def test_a_cut_file_is_refused(tmp_path, ending):
    path = tmp_path / f"n.{ending}"
    write_table(survey(3000).reset_index(), path)
    path.write_bytes(path.read_bytes()[:20_000])

    with pytest.raises(InputError, match="cut short"):
        read_scores([path])


def test_files_with_the_same_columns_are_parts_unless_they_score_the_same_subjects(files):
    parts = files({"p/1.csv": "id,s\n1,.1\n2,.2\n", "p/2.csv": "id,s\n2,.2\n3,.3\n"})
    rivals = files({"r/a/0.csv": "id,s\n1,.1\n2,.2\n", "r/b/0.csv": "id,s\n2,5\n1,6\n"})

    assert as_dict(read_scores(parts)) == {"s": {1: 0.1, 2: 0.2, 3: 0.3}}
    assert as_dict(read_scores(rivals)) == {"a.s": {1: 0.1, 2: 0.2}, "b.s": {1: 6, 2: 5}}


def test_a_part_that_lacks_a_column_has_gaps_there(files):
    parts = files({"p/1.csv": "id,a\n1,.1\n", "p/2.csv": "id,b,a,note\n2,5,.2,hi\n"})

    read = read_scores(parts, keep=["note"])

    assert as_dict(read) == {"a": {1: 0.1, 2: 0.2}, "b": {2: 5}}
    assert read.kept["note"].dropna().to_dict() == {2: "hi"}


SUBJECTS = """subject_id,object_id,score,evidence,n_votes,gold
1,11,0.9,2.5,3,
2,12,0.1,0,0,
3,13,0.1,-4,9,0
4,11,0.8,1,2,
5,,0.2,-1,1,
6,11,0.9,8,9,1
"""


def test_a_score_folder_is_one_classifier_without_its_golds(files):
    paths = files({"n.csv": "subject_id,net\n1,.1\n2,.2\n3,.3\n", "out/subjects.csv": SUBJECTS})

    read = read_scores(paths)

    assert as_dict(read) == {"net": {1: 0.1, 2: 0.2}, "crowd": {1: 2.5, 4: 1, 5: -1}}
    assert read.crowd == ["crowd"]
    assert list(read.report.left_out.values()) == [1]


def test_a_score_folder_joins_through_object_ids_and_adds_up_repeated_uploads(files):
    paths = files({"n.csv": "id,net\n1,.9\n11,.1\n12,.2\n13,.3\n", "out/subjects.csv": SUBJECTS})

    read = read_scores(paths, columns=["net"])

    assert as_dict(read) == {"net": {1: 0.9, 11: 0.1, 12: 0.2}, "crowd": {11: 3.5}}
    assert read.crowd_subjects["crowd"]["subject_id"].to_dict() == {11: 1}
    assert "Left out: 1 subjects of" in "".join(read.report.lines())


def test_a_refinement_stage_is_another_classifier(files):
    paths = files(
        {"one/subjects.csv": SUBJECTS, "two/subjects.csv": SUBJECTS.replace("\n", "\n9")[:-1]}
    )

    assert as_dict(read_scores(paths)) == {"one.crowd": {11: 3.5}, "two.crowd": {11: 3.5}}


def test_a_total_row_is_no_subject(files):
    assert as_dict(read_scores(files({"n.csv": "id,a\n1,.5\nTotal,.5\n"}))) == {"a": {1: 0.5}}


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_part_has_fewer_rows_the_more_columns_there_are(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(pieces, "PART_ROWS", 2000)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 20_000)
    wide = pd.DataFrame(np.ones((2000, 199))).add_prefix("n").rename_axis("id").reset_index()
    write_table(wide, path := tmp_path / f"n.{ending}")

    with open_catalogue([str(path)]) as catalogue:
        join = catalogue.join(chosen_feeds(catalogue.sources, None))
        sizes = list(join.map("Counting", lambda: lambda rows: rows.scores.size))

    assert sum(sizes) == 2000 * 199
    assert max(sizes) <= 2 * 2000 * pieces.PART_COLUMNS


def test_a_survey_is_sampled_with_its_graded_rows_and_tops(tmp_path, monkeypatch):
    monkeypatch.setattr(scores, "MAX_ROWS", 4000)
    table = survey(40_000)
    table.to_parquet(tmp_path / "n.parquet")
    graded = table.index[:50]

    read = read_scores([tmp_path / "n.parquet"], graded=graded)

    assert len(read.table) == pytest.approx(4000, rel=0.1)
    assert (read.weight[graded.union(table["a"].nlargest(1000).index)] == 1).all()
    assert read.weight @ read.table["b"] == pytest.approx(table["b"].sum(), rel=0.06)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(st.integers(-9, 9), st.floats(-9, 9)), min_size=1, max_size=3))
def test_the_join_holds_each_tables_scores_and_no_others(tmp_path, monkeypatch, tables):
    monkeypatch.setattr(pieces, "PART_ROWS", 3)
    columns = {f"n{n}": table | {EUCLID[0]: 1.0} for n, table in enumerate(tables)}
    for name, column in columns.items():
        pd.DataFrame({"id": list(column), name: list(column.values())}).to_parquet(tmp_path / name)

    assert as_dict(read_scores(tmp_path / name for name in columns)) == columns


def test_the_real_space_warps_runs_join_on_their_text_ids(shared):
    paths = sorted(shared.glob("cfhtls/stage*"))
    ids = [{line.split()[0] for line in path.read_text().splitlines()[1:]} for path in paths]

    read = read_scores(paths, id_column="ZooID", columns=["P"])

    assert list(read.table) == [f"{path.stem}.P" for path in paths]
    assert set(read.table.index) == set.union(*ids)
    assert read.report.tables[0].matched == len(ids[0] & (ids[1] | ids[2]))
