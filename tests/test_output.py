import json

import numpy as np
import pytest

from swap_ensemble.errors import InputError
from swap_ensemble.output import output_file, output_folder, write_summary


def run(path, known_by="table", inputs=(), **files):
    with output_folder(path, known_by) as folder:
        write_summary(folder, inputs=inputs)
        for name, text in files.items():
            (folder / name).write_text(text)


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.suffix != ".json"}


def test_a_failed_run_leaves_nothing(tmp_path):
    for output in (lambda path: output_folder(path, "a"), output_file):
        with pytest.raises(ZeroDivisionError), output(tmp_path / "out") as path:
            (path / "a" if path.is_dir() else path).write_text("half")
            raise ZeroDivisionError
    assert not list(tmp_path.iterdir())


def test_a_second_run_replaces_its_own_files_and_keeps_the_users(tmp_path):
    run(tmp_path / "out", table="old", report="old")
    (tmp_path / "out" / "notes").write_text("mine")
    run(tmp_path / "out", table="new", model="new")
    assert contents(tmp_path / "out") == {"table": "new", "model": "new", "notes": "mine"}


def test_neither_another_commands_results_nor_an_input_are_replaced(tmp_path):
    run(tmp_path, table="old", grades="old")
    with pytest.raises(InputError, match="another command"):
        run(tmp_path, "figure", figure="new")
    with pytest.raises(InputError, match="grades is an input"):
        run(tmp_path, inputs=[tmp_path / "grades"], table="new")
    assert contents(tmp_path) == {"table": "old", "grades": "old"}


def test_a_summary_cannot_have_files_outside_its_folder_deleted(tmp_path):
    run(tmp_path / "out", table="old")
    (tmp_path / "notes").write_text("mine")
    summary = tmp_path / "out/summary.json"
    summary.write_text(summary.read_text().replace('"table"', '"table", "../notes"'))
    run(tmp_path / "out", table="new")
    assert (tmp_path / "notes").exists()


def test_a_users_file_of_the_same_name_is_not_overwritten(tmp_path):
    (tmp_path / "table").write_text("mine")
    with pytest.raises(InputError, match="already holds table"):
        run(tmp_path, table="new", other="new")
    assert contents(tmp_path) == {"table": "mine"}


def test_an_input_is_not_overwritten(tmp_path):
    same = [tmp_path / "." / "a.csv"]
    with pytest.raises(InputError, match="also an input"), output_file(same[0], inputs=same):
        pass


def test_the_summary_is_strict_json(tmp_path):
    write_summary(tmp_path, inputs=[tmp_path], counts={np.int64(1): np.array([np.nan, 2])})
    assert json.loads((tmp_path / "summary.json").read_text())["counts"] == {"1": [None, 2]}
