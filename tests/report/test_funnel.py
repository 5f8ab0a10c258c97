from swap_ensemble.report.funnel import estimate_lines


def test_counts_that_rest_on_unseen_subjects_are_given_only_as_ranges():
    estimates = {
        "expected_lenses_confirmed": [40, 44, 47],
        "expected_lenses_missed": [10, 33, 90],
        "lenses_confirmed_by_100_looks": None,
        "lenses_shown_by_1000_votes": [1, 5, 12],
    }

    lines = estimate_lines({"confirmed": 48, "waiting": 900, "votes": 500, **estimates})

    assert [line.split(": ")[1] for line in lines] == [
        "about 44 (90% range 40 to 47).",
        "10 to 90 (90% range).",
        "1 to 12 (90% range).",
    ]
