"""How an interval is written for a reader."""

import pytest

from jobs.notes.numbers import percent, points, with_limits
from jobs.reports.answer import in_words
from jobs.reports.figures import ForestRow, forest_plot


@pytest.mark.parametrize(
    ("ends", "written"),
    [
        ((0.25, 0.75), "25.0% to 75.0%"),
        ((0.00002, 0.9997), "0.002% to 99.97%"),
        ((3e-12, 1 - 3e-12), "0.0% to 100.0%"),
    ],
)
def test_a_limit_has_more_decimals_only_where_they_show_something(ends, written):
    assert with_limits(0.5, ends) == f"50.0% ({written})"
    assert in_words(0.5, ends) == f"50.0% (95% interval {written})"
    assert written.replace(" to", ",") in forest_plot([ForestRow("a", 0.5, ends)], show=percent)


def test_a_difference_keeps_its_signs_and_an_estimate_may_have_no_interval():
    assert with_limits(0.01, (-0.02, 0.04), points) == "+1.0 (−2.0 to +4.0)"
    assert with_limits(0.5, None) == "50.0%"
    assert with_limits(None, None) == "undefined"
