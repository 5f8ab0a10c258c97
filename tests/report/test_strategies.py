import pandas as pd

from swap_ensemble.report.strategies import strategies_figure


def test_each_strategy_is_a_line_of_its_mean_over_seeds_at_the_votes_really_spent():
    outcomes = pd.DataFrame(
        [("a", 10, 10, 1), ("a", 10, 10, 3), ("a", 100, 80, 7), ("b", 100, 100, 4)],
        columns=["strategy", "budget", "votes", "lenses_found"],
    )
    (axes,) = strategies_figure(outcomes, top=50, levels={"networks alone": 1.5}).axes
    a, b, level = axes.lines
    assert (a.get_label(), a.get_xydata().tolist()) == ("a", [[10, 2], [80, 7]])
    assert (b.get_label(), b.get_xydata().tolist()) == ("b", [[100, 4]])
    assert list(level.get_ydata()) == [1.5, 1.5]
    assert "simulated" in axes.get_title("left")
