import pytest

from swap_ensemble import Config
from swap_ensemble.errors import InputError


def test_a_file_can_start_from_a_preset(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfpreset = "euclid-q1"\r\n[retirement]\r\nmax_votes = 40\r\n')

    rules = Config.load(path).retirement
    assert (rules.min_votes, rules.max_votes) == (6, 40)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[crowd]\npriour = 0.1", "crowd.priour is not a setting"),
        ('[crowd]\nprior = "0.1"', "crowd.prior: Input should be a valid number"),
        ("[crowd]\nprior = nan", "crowd.prior"),
        ("[retirement]\nmin_votes = 9\nmax_votes = 3", "at least min_votes"),
        ("[crowd]\n\nprior = 0,1", "line 3"),
        ('preset = "euclid"', "euclid-q1"),
    ],
)
def test_a_bad_setting_is_named_with_its_file(tmp_path, text, cause):
    path = tmp_path / "mine.toml"
    path.write_text(text)

    with pytest.raises(InputError, match=f"mine.toml.*{cause}"):
        Config.load(path)


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(InputError, match="euclid-q1, marshall-2016, refinement"):
        Config.load("euclid")
