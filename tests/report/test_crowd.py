import base64
import re

import numpy as np
import pandas as pd
import pytest

from swap_ensemble import Campaign, Config
from swap_ensemble.report.crowd import answer_shares, write_crowd_report
from tests.browser import PHONE, browser_page, off_screen
from tests.crowds import table

GOLDS = pd.Series(np.arange(40) % 2, index=[f"<i>{n}" for n in range(40)])


@pytest.fixture(scope="module")
def votes():
    rng = np.random.default_rng(0)
    subject, volunteer = rng.integers(200, size=3000), rng.integers(30, size=3000)
    is_lens = np.where(subject < 40, subject % 2 == 1, subject % 20 == 0)
    return pd.DataFrame(
        {
            "subject_id": [f"<i>{n}" for n in subject],
            "volunteer_id": [f"<b>login-{n}" for n in volunteer],
            "vote": 1 * (is_lens != (rng.random(3000) < 0.05)),
        }
    )


def report(path, votes, config=None, golds=GOLDS, **options):
    campaign = Campaign(config, golds=golds)
    campaign.observe(votes)
    results = campaign.results()
    write_crowd_report(campaign, results, path / "report.html", **options)
    return (path / "report.html").read_text("utf-8"), results


def drawings(page):
    return [base64.b64decode(text).decode() for text in re.findall(r'base64,([^"]*)', page)]


def test_the_page_agrees_with_the_tables_and_names_nobody(tmp_path, votes):
    page, results = report(tmp_path, votes, Config.load("euclid-q1"))
    tests = results.subjects[results.subjects["gold"].isna()]

    assert f"{(tests['score'] > 0.95).sum()} scored above 95%" in page
    assert f"<b>{tests['retired_as'].notna().sum()}</b>retired" in page
    assert len(drawings(page)) == 9
    assert "login-" not in "".join([page, *drawings(page)])
    assert '"Subject">&lt;i&gt;' in page


def test_names_appear_on_request_as_text(tmp_path, votes):
    page, _ = report(tmp_path, votes, golds=None, show_names=True)

    assert "&lt;b&gt;login-" in page
    assert "No vote was on a gold" in page


@pytest.mark.parametrize("subject", ["<i>1", "<i>100"], ids=["gold", "test subject"])
def test_one_vote_is_enough_for_a_page(tmp_path, votes, subject):
    page, _ = report(tmp_path, votes[:1].assign(subject_id=subject))

    assert "1 volunteer cast 1 counted vote." in page


def test_the_headline_counts_the_votes_on_golds_however_few_each_got(tmp_path):
    """Each gold has one vote, far too few for a high score. 17 of 20 sims and 2 duds get a yes."""
    rows = [(f"<i>{n}", n % 5, int(n < 34 if n % 2 else n < 4)) for n in range(40)]
    page, _ = report(tmp_path, table(rows))

    assert "<b>85%</b>of votes on sims said yes" in page
    assert "<b>90%</b>of votes on duds said no" in page


@pytest.mark.parametrize("golds", [GOLDS, None], ids=["golds", "no golds"])
def test_a_volunteer_who_always_says_yes_is_never_right_on_non_lenses(tmp_path, votes, golds):
    yes = table([(f"<i>{n}", "eager", 1) for n in range(200)])
    votes = pd.concat([votes, yes]).drop_duplicates(["subject_id", "volunteer_id"])
    page, results = report(tmp_path, votes, golds=golds)

    assert answer_shares(votes, results.subjects).loc["eager"].tolist() == [1, 0]
    assert "yes-to-all <small>says yes to nearly everything" in page


def test_nothing_is_off_screen_on_a_phone(tmp_path, votes):
    report(tmp_path, votes, show_names=True)
    with browser_page(viewport=PHONE) as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("td").count() > 100
        assert not off_screen(page)
