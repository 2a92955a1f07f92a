"""Small inline SVG figures. Each function returns markup that a template can place as it is,
with a link that saves the figure as an SVG file.

The same data always gives the same text, so that a verifier can draw a page again and compare it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from jobs.notes.numbers import as_precise_as, count, signed
from jobs.reports.axis import Axis, Format
from jobs.reports.page import environment

Span = tuple[float, float]
Point = tuple[float, float]
Tick = tuple[float, str]

COLOURS = ("#0b62a4", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2430")  # colour-blind safe
MAX_CURVE_POINTS = 400
DISTRIBUTION_BINS = 35
ROOM_FOR_A_NAME = 0.14  # of an axis, on each side of a named line
LETTER = 7  # its width in pixels
LETTER_IN_PERCENT = 2  # of a strip on a phone


@dataclass(frozen=True)
class ForestRow:
    label: str
    estimate: float | None
    ci: Sequence[float] | None
    descriptive: bool = False  # drawn hollow and dashed
    note: str = ""  # such as a verdict
    text: str = ""  # stands in place of the figures


def forest_plot(
    rows: Sequence[ForestRow],
    *,
    label: str = "",
    reference: float | None = None,
    reference_name: str = "",
    show: Format | None = None,
    span: Sequence[float] = (),
) -> Markup:
    """Estimates and intervals on one axis. `reference` draws a line, such as 0 for differences.

    `show` formats the figures: `page.percent` and `page.points` fit. Without it, each row has the
    digits that its interval supports. The axis holds at least `span`.
    """
    values = [reference, *span]
    for row in rows:
        values.append(row.estimate)
        values.extend(row.ci or ())
    known = [value for value in values if value is not None]
    context = {"rows": rows, "label": label, "reference": reference, "show": show}
    in_pixels = Axis.around(known, start=300, end=660, margin=0.06)
    ticks = in_pixels.ticks_that_fit(5, show, edges=(0, 1040), letter=LETTER)
    ticks = _with_name(ticks, in_pixels, reference, reference_name)
    to_save = _draw("forest", x=in_pixels, ticks=ticks, **context)
    in_percent = Axis.around(known, start=2, end=98, margin=0.06)
    ticks = in_percent.ticks_that_fit(4, show, edges=(-4, 104), letter=LETTER_IN_PERCENT)
    ticks = _with_name(ticks, in_percent, reference, reference_name)
    return _draw("forest_rows", x=in_percent, ticks=ticks, drawing=to_save, **context)


def _with_name(ticks: list[Tick], x: Axis, value: float | None, name: str) -> list[Tick]:
    """The name stands under the value, in place of any tick that it would touch."""
    if value is None or not name:
        return ticks
    room = ROOM_FOR_A_NAME * (x.end - x.start)
    clear = [(place, text) for place, text in ticks if abs(place - x.at(value)) > room]
    return [(x.at(value), name), *clear]


def bars(
    counts: Mapping[str, float],
    *,
    label: str = "",
    show: Format = count,
    whole: float = 0,
    fills: Mapping[str, str] | None = None,
) -> Markup:
    """Named counts or shares, as bars from zero. Each lies on a track as long as `whole`, if it is given."""
    longest = whole or max(counts.values(), default=0) or 1
    fills = fills or dict.fromkeys(counts, COLOURS[0])
    context = {"counts": counts, "label": label, "show": show, "fills": fills, "has_track": bool(whole)}
    to_save = _draw("bars", x=Axis(0, longest, start=300, end=660), **context)
    return _draw("bar_rows", x=Axis(0, longest, start=0, end=100), drawing=to_save, **context)


def histogram(
    counts: Mapping[str, ArrayLike],
    edges: ArrayLike,
    *,
    label: str = "",
    line: float | None = None,
    band: Sequence[float] | None = None,
) -> Markup:
    """Named series over the same bins, each scaled to its own total. `line` and `band` mark values."""
    bounds = np.asarray(edges, dtype=float)
    shares = {}
    tallest = 0.0
    for name, values in counts.items():
        heights = np.asarray(values, dtype=float)
        shares[name] = heights / (heights.sum() or 1)
        tallest = max(tallest, shares[name].max(initial=0))

    shown = [bounds[0], bounds[-1], *(band or ())]
    if line is not None:
        shown.append(line)
    x = Axis.around(shown, start=20, end=320, margin=0.03)
    y = Axis(0, tallest or 1, start=120, end=8)

    # An outline has two corners at each edge, and starts and ends on the axis.
    corners = np.repeat(bounds, 2)
    outlines = {}
    for name, heights in shares.items():
        levels = np.pad(np.repeat(heights, 2), 1)
        outlines[name] = _points(np.array([corners, levels]), x, y)
    ticks = x.ticks_that_fit(4, None, edges=(0, 340), letter=LETTER)
    drawing = _draw("histogram", series=outlines, x=x, label=label, line=line, band=band, ticks=ticks)
    return _draw("plot", drawing=drawing)


def distribution(resampled: ArrayLike, estimate: float | None, ci: Sequence[float] | None) -> Markup:
    """A histogram of resampled values (NaN is left out), with the estimate and its interval."""
    values = np.asarray(resampled, dtype=float)
    values = values[~np.isnan(values)]
    ends = [values.min(), values.max()] if len(values) else []
    span = Axis.around(ends, start=0, end=1)
    counts, edges = np.histogram(values, bins=DISTRIBUTION_BINS, range=(span.low, span.high))
    return histogram({"Resamples": counts}, edges, line=estimate, band=ci)


def curves(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    x_label: str,
    y_label: str,
    x_span: Span | None = None,
    y_span: Span | None = None,
    diagonal: bool = False,
    markers: bool = False,
    marks: Mapping[str, Point] | None = None,
    upright: float | None = None,
) -> Markup:
    """Named lines through (x, y) points, such as ROC curves. Points with a NaN are left out.

    `marks` rings one point for a series, and `upright` draws a line at that x.
    """
    finite = {}
    for name, coordinates in series.items():
        curve = np.array(coordinates, dtype=float)
        is_finite = np.isfinite(curve).all(axis=0)
        finite[name] = curve[:, is_finite]

    all_x, all_y = np.hstack([np.empty((2, 0)), *finite.values()])
    x = Axis.around(x_span or all_x, start=56, end=326)
    y = Axis.around(y_span or all_y, start=280, end=10)
    lines = {}
    for name, curve in finite.items():
        lines[name] = _points(_thinned(curve, x, y), x, y)
    rings = {name: (x.at(across), y.at(up)) for name, (across, up) in (marks or {}).items()}
    drawing = _draw(
        "curves",
        series=lines,
        x=x,
        y=y,
        x_label=x_label,
        y_label=y_label,
        diagonal=diagonal,
        markers=markers,
        rings=rings,
        upright=upright,
    )
    return _draw("plot", drawing=drawing)


def _thinned(curve: np.ndarray, x: Axis, y: Axis) -> np.ndarray:
    """Keep points evenly along the line's length, so that a steep stretch is not cut short."""
    if curve.shape[1] <= MAX_CURVE_POINTS:
        return curve
    across, up = np.abs(np.diff(curve))
    steps = across / x.range + up / y.range
    travelled = np.append(0, np.cumsum(steps))
    marks = np.linspace(0, travelled[-1], MAX_CURVE_POINTS // 2)
    after = np.searchsorted(travelled, marks)
    before = np.maximum(after - 1, 0)
    return curve[:, np.union1d(before, after)]


def _points(curve: np.ndarray, x: Axis, y: Axis) -> list[Point]:
    """Where a curve is drawn. It has a row of x values and a row of y values."""
    return [(x.at(across), y.at(up)) for across, up in curve.T.tolist()]


def _draw(macro: str, **context: object) -> Markup:
    template = environment().get_template("figures.html")
    macros = template.make_module({"colours": COLOURS, "as_precise_as": as_precise_as, "signed": signed})
    draw = getattr(macros, macro)
    return Markup(draw(**context))
