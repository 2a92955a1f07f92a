"""Whole numbers of draws for each stratum and device, with exact expectations and no cap broken.

Redrawing whatever breaks a cap would change π by an unknown amount. Instead the expected draws are fitted
to the quotas and caps, and then rounded at random so that every row and column keeps its sum, to within
one: the dependent rounding of a bipartite graph.
"""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from jobs.stats.arrays import Flags, Floats, Integers
from jobs.warning_study.streams.chance import Chance

ONE = 1 << 40  # a draw, in the whole numbers that are rounded
FITTING_ROUNDS = 500


def expected_draws(sizes: Integers, quotas: Integers, cap: int, goes_first: Flags) -> Floats:
    """By stratum (a row) and device (a column): in proportion to size, as far as the cap allows."""
    expected = np.zeros(sizes.shape)
    # A device keeps up to half of its cap for its other strata, or their rows on it would have π = 0.
    in_proportion = sizes * (quotas / np.maximum(sizes.sum(axis=1), 1))[:, None]
    kept_back = np.minimum(in_proportion[~goes_first].sum(axis=0), cap / 2)
    expected[goes_first] = _fitted(sizes[goes_first], quotas[goes_first], cap - kept_back)
    expected[~goes_first] = _fitted(sizes[~goes_first], quotas[~goes_first], cap - expected.sum(axis=0))
    return expected


def _fitted(sizes: Integers, quotas: Integers, budgets: Floats) -> Floats:
    """Half is fixed in proportion to size, and the rest is fitted.

    A stratum that cannot reach its quota would otherwise push all others off its devices, to π = 0.
    """
    fixed = _scaled(sizes.astype(float), quotas.astype(float), budgets, sizes.astype(float)) / 2
    room, wanted, left = sizes - fixed, quotas - fixed.sum(axis=1), budgets - fixed.sum(axis=0)
    rest = room
    for _ in range(FITTING_ROUNDS):
        before, rest = rest, _scaled(rest, wanted, left, room)
        if np.abs(rest - before).max(initial=0) < 1e-13:
            break
    return fixed + rest


def _scaled(draws: Floats, quotas: Floats, budgets: Floats, room: Floats) -> Floats:
    """One round of iterative proportional fitting. It ends on the budgets, so that those always hold."""
    draws = np.minimum(draws * (quotas / np.maximum(draws.sum(axis=1), 1e-300))[:, None], room)
    loads = draws.sum(axis=0)
    scaled: Floats = draws * np.divide(budgets, loads, out=np.ones(len(loads)), where=loads > budgets)
    return scaled


def rounded(expected: Floats, chance: Chance) -> Integers:
    """Each entry goes up or down, and its mean is what it was."""
    strata = len(expected)
    amounts = np.floor(expected * ONE).astype(np.int64)
    # The graph's nodes are the strata and then the devices. Its edges are the entries that are not whole.
    neighbours: dict[int, dict[int, None]] = defaultdict(dict)
    for stratum, device in np.argwhere(amounts % ONE).tolist():
        neighbours[stratum][strata + device] = neighbours[strata + device][stratum] = None
    for start in sorted(neighbours):
        while neighbours[start]:
            edges = [(min(pair), max(pair) - strata) for pair in pairwise(_cycle_or_path(neighbours, start))]
            # Moving alternate edges in opposite directions leaves the sum at every inner node alone.
            signs = [(-1) ** place for place in range(len(edges))]
            up = min(int(-sign * amounts[edge] % ONE) for edge, sign in zip(edges, signs, strict=True))
            down = min(int(sign * amounts[edge] % ONE) for edge, sign in zip(edges, signs, strict=True))
            step = up if chance.below(up + down) < down else -down
            for (stratum, device), sign in zip(edges, signs, strict=True):
                amounts[stratum, device] += sign * step
                if amounts[stratum, device] % ONE == 0:
                    del neighbours[stratum][strata + device], neighbours[strata + device][stratum]
    return amounts // ONE


def _cycle_or_path(neighbours: dict[int, dict[int, None]], start: int) -> list[int]:
    """A cycle, or else a path that can be made longer at neither end."""
    walk, has_turned = [start], False
    while True:
        previous = walk[-2] if len(walk) > 1 else None
        following = next((node for node in neighbours[walk[-1]] if node != previous), None)
        if following is None and has_turned:
            return walk
        if following is None:
            walk, has_turned = walk[::-1], True
        elif following in walk:
            return [*walk[walk.index(following) :], following]
        else:
            walk.append(following)
