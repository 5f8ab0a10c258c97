import pytest

from swap_ensemble.rehearsal.standin.project import POOL_SET

OBJECTS = ["-589123456789012345", "589123456789012346", "589123456789012347"]


@pytest.fixture
def upload(tmp_path, cli, site):
    rows = "".join(f"{key},{key}.png,0.5\n" for key in OBJECTS)
    (tmp_path / "manifest.csv").write_text(f"#object_id,#image_1,#prob\n{rows}")
    for key in OBJECTS:
        (tmp_path / f"{key}.png").write_text(f"pixels of {key}")

    def run(write="true", code=0):
        config = tmp_path / "config.toml"
        config.write_text(f"[zooniverse]\nproject = 10\npool_set = 32\nwrite = {write}\n")
        flags = ("--state", tmp_path / "campaign.db", "--workflow", 20, "--config", config)
        return cli("upload", tmp_path / "manifest.csv", *flags, code=code).stdout

    return run


def assert_uploaded_once(project):
    assert project.sets[POOL_SET] == project.subjects.keys()
    held = [
        (each["metadata"]["#object_id"], project.files[f"{key}-0"])
        for key, each in project.subjects.items()
    ]
    assert held == [(key, f"pixels of {key}".encode()) for key in OBJECTS]


def test_a_second_run_uploads_nothing(upload, site):
    assert "Uploaded 3" in upload()
    assert "Uploaded 0" in upload()
    assert_uploaded_once(site.project)


def test_without_permission_it_only_counts(upload, site):
    assert "would upload 3" in upload(write="false")
    assert site.project.subjects == {}


def test_a_lost_state_file_makes_no_duplicates(upload, site, tmp_path):
    upload()
    (tmp_path / "campaign.db").unlink()
    upload()
    assert_uploaded_once(site.project)


@pytest.mark.parametrize("fault", ["outage", "lost reply"])
@pytest.mark.parametrize("failing", range(7))  # Three subjects, their three files, and the link.
def test_it_resumes_after_a_failure_at_any_write(upload, site, fault, failing):
    faults = iter([None] * failing + [fault])
    site.fault = lambda call: (
        None if call.startswith(("GET", "POST /oauth")) else next(faults, None)
    )
    upload(code=1)
    assert all(f"{key}-0" in site.project.files for key in site.project.sets[POOL_SET])
    upload()
    assert_uploaded_once(site.project)
