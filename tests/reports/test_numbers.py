"""How an interval is written for a reader."""

import pytest

from jobs.notes.numbers import as_precise_as, percent, points, with_limits
from jobs.reports.answer import in_words
from jobs.reports.axis import Axis
from jobs.reports.figures import ForestRow, forest_plot


@pytest.mark.parametrize(
    ("ends", "written"),
    [
        ((0.25, 0.75), "25.0% to 75.0%"),
        ((0.00002, 0.9997), "0.002% to 99.97%"),
        ((3e-6, 0.999999), "0.0% to 100.0%"),
        ((3e-6, 8e-6), "0.0003% to 0.001%"),
        ((3e-12, 1 - 3e-12), "0.0% to 100.0%"),
    ],
)
def test_a_limit_has_more_decimals_only_where_they_show_something(ends, written):
    assert with_limits(0.5, ends) == f"50.0% ({written})"
    assert in_words(0.5, ends) == f"50.0% (95% interval {written})"
    assert f"({written})" in forest_plot([ForestRow("a", 0.5, ends)], show=percent)


def test_a_difference_keeps_its_signs_and_an_estimate_may_have_no_interval():
    assert with_limits(0.01, (-0.02, 0.04), points) == "+1.0 (−2.0 to +4.0)"
    assert with_limits(0.5, None) == "50.0%"
    assert with_limits(None, None) == "undefined"


def test_a_share_or_a_difference_a_hair_from_zero_gets_no_row_of_zeros():
    assert (percent(3e-12), percent(1 - 3e-12), points(3e-12)) == ("0.0%", "100.0%", "+0.0")


@pytest.mark.parametrize(
    ("estimate", "ends", "written"),
    [
        (763.33, (673.02, 853.66), "763 (673 to 854)"),
        (0.15281, (0.08259, 0.22571), "0.153 (0.083 to 0.226)"),
        (3, (2.798, 3.202), "3.00 (2.80 to 3.20)"),
        (0.3, (0.00041, 0.99981), "0.30 (0.00041 to 0.9998)"),
        (-1000.0012, (-1000.0034, -999.999), "−1,000.0012 (−1,000.0034 to −999.9990)"),
        (2.0012e-9, (2.0001e-9, 2.0024e-9), "2.0012e-09 (2.0001e-09 to 2.0024e-09)"),
        (1, (1 - 1e-16, 1), "1 (1 to 1)"),
    ],
)
def test_a_figure_has_the_digits_that_its_interval_supports(estimate, ends, written):
    assert with_limits(estimate, ends, as_precise_as(ends)) == written


def test_an_axis_never_has_only_one_tick():
    assert [label for _, label in Axis(2.58, 3.42, 0, 100).ticks(4)] == ["2.6", "2.8", "3", "3.2", "3.4"]
