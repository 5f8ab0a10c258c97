"""From a finished campaign to the tables of its paper. DataFrames in, DataFrames out."""

from swap_ensemble.publishing.credit import credit_list, first_finders
from swap_ensemble.publishing.cut import Cut, choose_cut
from swap_ensemble.publishing.marks import mark_positions, marks_by_object
from swap_ensemble.publishing.objects import one_row_each
from swap_ensemble.publishing.recovery import selection_function

__all__ = [
    "Cut",
    "choose_cut",
    "credit_list",
    "first_finders",
    "mark_positions",
    "marks_by_object",
    "one_row_each",
    "selection_function",
]
