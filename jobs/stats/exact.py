"""Sums whose bits do not depend on the order of their terms.

A float sum rounds at every step, so its last bits follow the row order, the BLAS kernel and the number of
threads. Here each value is cut into layers of so few bits that a layer's sum needs no rounding in any
order. The layers are then added in a fixed order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.stats.arrays import Floats, Integers


def _top_layer(values: Floats, largest: Floats | float, terms: int) -> Floats:
    """Round to the finest grid on which any `terms` of the values add up exactly."""
    bits = min(51, 53 - max(terms - 1, 0).bit_length())
    # Adding a much larger number pushes the finer bits out; taking it away again is exact.
    shift = np.ldexp(1.5, np.frexp(largest)[1] - bits + 52)
    layer: Floats = values + shift
    layer -= shift
    return layer


def group_sums(values: Floats, groups: Integers, count: int, largest_group: int) -> Floats:
    """The sum of the finite values in each of `count` groups, none with over `largest_group` members."""
    layer_sums: list[Any] = []
    while (largest := max(values.max(initial=0), -values.min(initial=0))) > 0:
        layer = _top_layer(values, largest, largest_group)
        layer_sums.append(np.bincount(groups, layer, count))
        values = np.subtract(values, layer, out=layer)
    sums: Floats = sum(layer_sums[::-1], np.zeros(count))
    return sums


def row_sums(matrix: Floats) -> Floats:
    """Sum each row in one order, whatever the number of rows. NumPy's order follows the memory layout."""
    sums: Floats = np.ascontiguousarray(matrix).sum(axis=1)
    return sums


def quotient(numerator: Floats, denominator: Floats) -> Floats:
    """NaN, which stands for undefined, where the denominator is zero."""
    result = np.full(np.shape(numerator), np.nan)
    np.divide(numerator, denominator, out=result, where=denominator != 0)
    return result


class ClusterTotals:
    """Columns of totals, a row a cluster, ready for an exact product with multiplicities."""

    def __init__(self, totals: NDArray[Any], scale: Floats) -> None:
        clusters, self._width = totals.shape
        # A factor that all clusters share is applied last, so that whole numbers stay in one layer.
        self._common_scale = scale[0]
        rest = totals * (scale / scale[0])[:, None]
        self._layers: list[tuple[Integers, Floats]] = []
        columns = np.arange(self._width)
        while (largest := np.maximum(rest.max(axis=0), -rest.min(axis=0))).any():
            if not (left := largest > 0).all():
                columns, rest, largest = columns[left], rest[:, left], largest[left]
            layer = _top_layer(rest, largest, clusters)  # no resample draws more than all the clusters
            self._layers.append((columns, layer))
            rest -= layer

    def resampled(self, multiplicities: Floats) -> Floats:
        """Each column's total in each resample."""
        totals = np.zeros((len(multiplicities), self._width))
        for columns, layer in reversed(self._layers):
            totals[:, columns if len(columns) < self._width else slice(None)] += multiplicities @ layer
        totals *= self._common_scale
        return totals
