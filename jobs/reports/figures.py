"""Small inline SVG figures. Each function returns markup that a template can place as it is.

The same data always gives the same text, so that a verifier can draw a page again and compare it.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from jobs.notes.numbers import number
from jobs.reports.page import environment

Span = tuple[float, float]
Format = Callable[[float], str]

COLOURS = ("#0b62a4", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2430")  # colour-blind safe
MAX_CURVE_POINTS = 400


@dataclass(frozen=True)
class ForestRow:
    label: str
    estimate: float | None
    ci: Sequence[float] | None
    descriptive: bool = False  # drawn hollow and dashed
    note: str = ""  # such as a verdict


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float  # where `low` is drawn
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float, margin: float = 0.0) -> "Axis":
        known = list(values) or [0.0]
        low, high = min(known), max(known)
        is_point = high - low <= max(1e-12 * abs(high), 1e-300)
        room = (abs(high) / 10 or 1.0) if is_point else margin * (high - low)
        return cls(low - room, high + room, start, end)

    def at(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low), 1)

    def ticks(self, most: int, show: Format | None = None) -> list[tuple[float, str]]:
        """Round values, each with its place and its label."""
        rough = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * (1 - 1e-9))
        multiples = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        digits = max(4, len(str(max(map(abs, multiples), default=0))) + 1)  # enough to tell the ticks apart
        values = [multiple * step for multiple in multiples]
        return [(self.at(value), show(value) if show else number(value, digits)) for value in values]


def forest_plot(
    rows: Sequence[ForestRow], *, label: str = "", reference: float | None = None, show: Format | None = None
) -> Markup:
    """Estimates and intervals on one axis. `reference` draws a line, such as 0 for differences.

    `show` formats the figures: `page.percent` and `page.points` fit.
    """
    values = [value for row in rows for value in (row.estimate, *(row.ci or ())) if value is not None]
    axis = Axis.around(values + ([] if reference is None else [reference]), 300, 660, margin=0.06)
    return _draw(
        "forest", rows=rows, x=axis, label=label, reference=reference, show=show or number, tick=show
    )


def histogram(
    counts: Mapping[str, ArrayLike],
    edges: ArrayLike,
    *,
    label: str = "",
    line: float | None = None,
    band: Sequence[float] | None = None,
    show: Format | None = None,
) -> Markup:
    """Named series over the same bins, each scaled to its own total. `line` and `band` mark values."""
    bounds = np.asarray(edges, dtype=float)
    heights = {name: np.asarray(each, dtype=float) for name, each in counts.items()}
    shares = {name: each / (each.sum() or 1) for name, each in heights.items()}
    x = Axis.around([bounds[0], bounds[-1], *(band or ()), *([] if line is None else [line])], 20, 320, 0.03)
    y = Axis(0, max(each.max(initial=0) for each in shares.values()) or 1, 120, 8)
    outlines = {
        name: _points(np.repeat(bounds, 2), np.concatenate([[0], np.repeat(each, 2), [0]]), x, y)
        for name, each in shares.items()
    }
    return _draw("histogram", series=outlines, x=x, label=label, line=line, band=band, tick=show)


def distribution(
    resampled: ArrayLike, estimate: float | None, ci: Sequence[float] | None, *, show: Format | None = None
) -> Markup:
    """A histogram of resampled values (NaN is left out), with the estimate and its interval."""
    values = np.asarray(resampled, dtype=float)
    values = values[~np.isnan(values)]
    span = Axis.around([values.min(), values.max()] if len(values) else [], 0, 1)
    counts, edges = np.histogram(values, bins=35, range=(span.low, span.high))
    return histogram({"Resamples": counts}, edges, line=estimate, band=ci, show=show)


def curves(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    x_label: str,
    y_label: str,
    x_span: Span | None = None,
    y_span: Span | None = None,
    diagonal: bool = False,
    markers: bool = False,
) -> Markup:
    """Named lines through (x, y) points, such as ROC curves. Points with a NaN are left out."""
    pairs = {name: np.array(pair, dtype=float) for name, pair in series.items()}
    pairs = {name: pair[:, np.isfinite(pair).all(axis=0)] for name, pair in pairs.items()}
    all_x, all_y = np.hstack([np.empty((2, 0)), *pairs.values()])
    x, y = Axis.around(x_span or all_x, 56, 326), Axis.around(y_span or all_y, 280, 10)
    lines = {name: _points(*_thinned(pair, x, y), x, y) for name, pair in pairs.items()}
    return _draw(
        "curves", series=lines, x=x, y=y, x_label=x_label, y_label=y_label, diagonal=diagonal, markers=markers
    )


def _thinned(pair: np.ndarray, x: Axis, y: Axis) -> tuple[ArrayLike, ArrayLike]:
    """Keep points evenly along the line's length, so that a steep stretch is not cut short."""
    if pair.shape[1] > MAX_CURVE_POINTS:
        steps = np.abs(np.diff(pair[0])) / (x.high - x.low) + np.abs(np.diff(pair[1])) / (y.high - y.low)
        travelled = np.concatenate([[0], np.cumsum(steps)])
        after = np.searchsorted(travelled, np.linspace(0, travelled[-1], MAX_CURVE_POINTS // 2))
        pair = pair[:, np.unique(np.concatenate([after, np.maximum(after - 1, 0)]))]
    return pair[0], pair[1]


def _points(xs: ArrayLike, ys: ArrayLike, x: Axis, y: Axis) -> list[Span]:
    pairs = zip(np.asarray(xs).tolist(), np.asarray(ys).tolist(), strict=True)
    return [(x.at(across), y.at(up)) for across, up in pairs]


def _draw(macro: str, **context: object) -> Markup:
    module = environment().get_template("figures.html").make_module({"colours": COLOURS})
    return Markup(getattr(module, macro)(**context))
