"""Matches two lists of objects one to one, by their intersection over union (IoU).

The match has as many pairs as can be had, and among such matches the highest total IoU. Taking the best
pair first would not do. With the limit at 0.2, let A meet X at 0.45 and Y at 0.3, and let B meet only X,
at 0.25. The best pair, A with X, leaves B alone, while A with Y and B with X make two pairs.
Objects that overlap their own neighbours can do the same above 0.5.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jobs.formats.objects import Object

# scipy is imported where it is used, since it is slow to load and every command reads this file.


class Pair(NamedTuple):
    """Two objects, by their places in their lists."""

    first: int
    second: int
    iou: float


def match(firsts: Sequence[Object], seconds: Sequence[Object], above: float) -> list[Pair]:
    candidates = _pairs_above(firsts, seconds, above)

    # Both lists' objects are numbered in one sequence.
    offset = len(firsts)
    links = []
    for pair in candidates:
        links.append((pair.first, offset + pair.second))
    group_of = linked_groups(offset + len(seconds), links)

    # Only pairs that are linked by their objects compete, so each group is solved by itself.
    rivals = defaultdict(list)
    for pair in candidates:
        group = group_of[pair.first]
        rivals[group].append(pair)
    matched = []
    for pairs in rivals.values():
        matched += _best_of(pairs)
    return sorted(matched)


def linked_groups(count: int, links: Sequence[tuple[int, int]]) -> list[int]:
    """A group number for each of `count` things. Those that a chain of links joins have the same."""
    if not links:
        return list(range(count))
    from scipy.sparse import coo_array, csgraph

    starts, ends = zip(*links, strict=True)
    weights = np.ones(len(links))
    graph = coo_array((weights, (starts, ends)), shape=(count, count))
    _, numbers = csgraph.connected_components(graph, directed=False)
    groups: list[int] = numbers.tolist()
    return groups


def _sizes(objects: Sequence[Object]) -> NDArray[np.intp]:
    return np.array([len(pixels) for pixels in objects], dtype=np.intp)


def _table(objects: Sequence[Object], columns: int) -> Any:
    """A sparse table with a row for each object, and a 1 in the column of each of its pixels."""
    from scipy.sparse import csr_array

    pixels = np.concatenate(objects)
    row_ends = np.cumsum(_sizes(objects))
    row_starts = np.append(0, row_ends)
    ones = np.ones(len(pixels), dtype=np.int32)
    shape = len(objects), columns
    return csr_array((ones, pixels, row_starts), shape=shape)


def _pairs_above(firsts: Sequence[Object], seconds: Sequence[Object], above: float) -> list[Pair]:
    if not firsts or not seconds:
        return []
    last_pixel = np.concatenate([*firsts, *seconds]).max(initial=0)
    columns = int(last_pixel) + 1
    first_table = _table(firsts, columns)
    second_table = _table(seconds, columns)

    # The product has an entry for each two objects that meet: the number of pixels that they share.
    shared = (first_table @ second_table.T).tocoo()
    intersections = shared.data
    first_sizes = _sizes(firsts)[shared.row]
    second_sizes = _sizes(seconds)[shared.col]
    unions = first_sizes + second_sizes - intersections
    ious = intersections / unions

    pairs = []
    for index in np.flatnonzero(ious > above):
        pair = Pair(
            first=int(shared.row[index]),
            second=int(shared.col[index]),
            iou=float(ious[index]),
        )
        pairs.append(pair)
    return sorted(pairs)


def _best_of(pairs: list[Pair]) -> list[Pair]:
    if len(pairs) == 1:
        return pairs
    from scipy.optimize import linear_sum_assignment

    firsts, seconds, ious = zip(*pairs, strict=True)
    _, rows = np.unique(firsts, return_inverse=True)
    _, columns = np.unique(seconds, return_inverse=True)
    shape = rows.max() + 1, columns.max() + 1
    gains = np.zeros(shape)
    # One more pair is worth more than all the IoUs of a match together.
    worth_of_a_pair = min(shape) + 1
    gains[rows, columns] = worth_of_a_pair + np.array(ious)

    # The assignment may also hold cells that are no pair, so only the pairs' own cells are read back.
    chosen_cells = linear_sum_assignment(gains, maximize=True)
    is_chosen = np.zeros(shape, dtype=bool)
    is_chosen[chosen_cells] = True
    chosen = np.flatnonzero(is_chosen[rows, columns])
    return [pairs[index] for index in chosen]
