import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.reports.figures import ForestRow, curves, distribution, forest_plot


def saved(figure):
    """The file that the figure's link saves."""
    [encoded] = re.findall(r'href="data:image/svg\+xml;base64,([^"]*)"', figure)
    svg = ElementTree.fromstring(base64.b64decode(encoded))
    assert svg.tag == "{http://www.w3.org/2000/svg}svg"
    return svg


def test_a_page_draws_a_forest_to_scale_and_keeps_labels_as_text():
    figure = forest_plot([ForestRow("<a>", 1, (0, 2)), ForestRow("b", 2, None), ForestRow("c", 4, (3, 5))])
    first, second, third = map(float, re.findall(r'<circle cx="([\d.]+)%"', figure))
    assert third - second == pytest.approx(2 * (second - first), abs=0.3)
    assert "&lt;a&gt;" in figure and "<a>" not in figure


def test_a_forest_plot_places_points_to_scale_and_keeps_labels_as_text():
    rows = [ForestRow("<a>", 1, (0, 2)), ForestRow("b", 2, None), ForestRow("c", 4, (3, 5), descriptive=True)]
    svg = saved(forest_plot([*rows, ForestRow("d", None, None)]))
    first, second, third = (float(point.get("cx")) for point in svg.iterfind("{*}circle"))
    assert third - second == pytest.approx(2 * (second - first), abs=0.3)
    assert [title.text for title in svg.iterfind(".//{*}title")] == ["<a>", "b", "c", "d"]


def test_a_long_curve_is_thinned_without_cutting_its_corner():
    x = np.concatenate([[0], np.linspace(0, 1, 50_000)])
    svg = saved(curves({"roc": (x, np.arange(len(x)) > 0)}, x_label="x", y_label="y"))
    start, corner, *rest = (point.split(",") for point in svg.find("{*}polyline").get("points").split())
    assert len(rest) < 400
    assert (corner[0], corner[1]) == (start[0], rest[-1][1])


@given(st.lists(st.floats(-1e120, 1e120), max_size=5))
def test_any_resampled_values_are_drawn_inside_the_frame(values):
    svg = saved(distribution([*values, np.nan], None, None))
    points = np.array(
        [point.split(",") for point in svg.find("{*}polygon").get("points").split()], dtype=float
    )
    assert ((points >= 0) & (points <= (340, 148))).all()


def test_a_long_tick_label_is_never_cut_by_a_phones_edge():
    plot = forest_plot([ForestRow("income", 507_818_397, (455_498_433, 560_138_361))])
    labels = re.findall(r'<text x="([\d.]+)%" y="15">(.*?)</text>', plot)
    assert [text for _, text in labels] == ["500,000,000", "550,000,000"]
