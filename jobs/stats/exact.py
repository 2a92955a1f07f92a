"""Sums whose bits do not depend on the order of their terms.

A float sum rounds at every step, so its last bits follow the row order, the BLAS kernel and the number of
threads. Here each value is cut into layers of so few bits that a layer's sum needs no rounding in any
order. The layers are then added in a fixed order, the finest first.

In decimal: 3.14159 and 2.71828 would be cut into the layers (3.14, 2.72) and (0.00159, −0.00172).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.stats.arrays import Floats, Integers

PRECISION = 53  # the significant bits of a float
MAX_LAYER_BITS = 51  # the most that the rounding in `_top_layer` can keep


def _top_layer(values: Floats, largest: Floats | float, terms: int) -> Floats:
    """Round to the finest grid on which any `terms` of the values add up exactly."""
    carries = max(terms - 1, 0).bit_length()
    bits = min(MAX_LAYER_BITS, PRECISION - carries)
    _, top_exponent = np.frexp(largest)
    grid_exponent = top_exponent - bits
    # Adding a much larger number pushes the finer bits out; taking it away again is exact.
    shift = np.ldexp(1.5, grid_exponent + PRECISION - 1)
    layer: Floats = values + shift
    layer -= shift
    return layer


def _layers_of(values: Floats, terms: int) -> Iterator[Floats]:
    """The layers of finite values, coarsest first. Each is overwritten once the next is asked for."""
    rest = values
    while True:
        highest = rest.max(initial=0)
        lowest = rest.min(initial=0)
        largest = max(highest, -lowest)
        if not largest > 0:
            return
        layer = _top_layer(rest, largest, terms)
        yield layer
        rest = np.subtract(rest, layer, out=layer)  # the caller's array stays as it was


def exact_sum(values: Floats) -> float:
    """The sum of finite values."""
    layer_sums = []
    for layer in _layers_of(values, terms=len(values)):
        layer_sums.append(layer.sum())
    return math.fsum(layer_sums)


def group_sums(values: Floats, groups: Integers, count: int, largest_group: int) -> Floats:
    """The sum of the finite values in each of `count` groups, none with over `largest_group` members."""
    layer_sums = []
    for layer in _layers_of(values, terms=largest_group):
        layer_sum = np.bincount(groups, layer, count)
        layer_sums.append(layer_sum)
    sums = np.zeros(count)
    for layer_sum in reversed(layer_sums):
        sums += layer_sum
    return sums


def row_sums(matrix: Floats) -> Floats:
    """Sum each row in one order, whatever the number of rows. NumPy's order follows the memory layout."""
    row_by_row = np.ascontiguousarray(matrix)
    sums: Floats = row_by_row.sum(axis=1)
    return sums


def quotient(numerator: Floats, denominator: Floats) -> Floats:
    """NaN, which stands for undefined, where the denominator is zero."""
    result = np.full(np.shape(numerator), np.nan)
    is_defined = denominator != 0
    np.divide(numerator, denominator, out=result, where=is_defined)
    return result


@dataclass(frozen=True)
class _Layer:
    columns: Integers | slice  # those that still had bits left
    values: Floats


class ClusterTotals:
    """Columns of totals, a row a cluster, ready for an exact product with multiplicities."""

    def __init__(self, totals: NDArray[Any], scale: Floats) -> None:
        """`scale` is what one draw of each cluster counts for."""
        self._width = totals.shape[1]
        # A factor that all clusters share is applied last, so that whole numbers stay in one layer.
        self._common_scale = scale[0]
        own_scale = scale / self._common_scale
        self._layers = _cut_into_layers(totals * own_scale[:, None])

    def resampled(self, multiplicities: Floats) -> Floats:
        """Each column's total in each resample."""
        resamples = len(multiplicities)
        totals = np.zeros((resamples, self._width))
        for layer in reversed(self._layers):
            totals[:, layer.columns] += multiplicities @ layer.values
        totals *= self._common_scale
        return totals


class OrderedTotals:
    """As `ClusterTotals`, for factors that are not whole numbers, whose products cannot be made exact.

    Each sum is taken in the order of the clusters, and not by BLAS, whose order follows the shard's size.
    """

    def __init__(self, totals: NDArray[Any], scale: Floats) -> None:
        self._columns = np.ascontiguousarray(totals.T * scale)

    def resampled(self, factors: Floats) -> Floats:
        totals = np.empty((len(factors), len(self._columns)))
        for place, column in enumerate(self._columns):
            totals[:, place] = row_sums(factors * column)
        return totals


Summing = type[ClusterTotals] | type[OrderedTotals]


def _cut_into_layers(rest: Floats) -> list[_Layer]:
    """Take layer after layer off a matrix, in place, until nothing is left of any column."""
    clusters, width = rest.shape
    layers: list[_Layer] = []
    unfinished = np.arange(width)
    columns: Integers | slice = slice(None)  # a slice is quicker to add to than a list of all the columns
    while True:
        highest = rest.max(axis=0)
        lowest = rest.min(axis=0)
        largest = np.maximum(highest, -lowest)
        has_bits_left = largest > 0
        if not has_bits_left.any():
            return layers
        if not has_bits_left.all():
            unfinished = unfinished[has_bits_left]
            columns = unfinished
            rest = rest[:, has_bits_left]
            largest = largest[has_bits_left]
        # No resample draws more than all the clusters.
        values = _top_layer(rest, largest, terms=clusters)
        layers.append(_Layer(columns, values))
        rest -= values
