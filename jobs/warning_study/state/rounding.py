"""Whole numbers of draws for each stratum and device, with exact expectations and no cap broken.

Redrawing whatever breaks a cap would change π by an unknown amount. Instead the expected draws are fitted
to the quotas and caps, and then rounded at random so that every row and column keeps its sum, to within
one: the dependent rounding of a bipartite graph.
"""

from collections import defaultdict
from itertools import cycle, pairwise

import numpy as np

from jobs.stats.arrays import Flags, Floats, Integers
from jobs.warning_study.streams.chance import Chance

ONE = 1 << 40  # a draw, in the whole numbers that are rounded
FITTING_ROUNDS = 500
FITTED = 1e-13  # a round that moves no draw by more than this is the last
TINY = 1e-300  # in place of a sum of 0, which has nothing to scale

Graph = dict[int, dict[int, None]]  # each node's neighbours, as a set that keeps its order
Entry = tuple[int, int]  # a stratum and a device


def expected_draws(sizes: Integers, quotas: Integers, cap: int, goes_first: Flags) -> Floats:
    """By stratum (a row) and device (a column): in proportion to size, as far as the cap allows."""
    goes_later = ~goes_first
    stratum_sizes = np.maximum(sizes.sum(axis=1), 1)
    fractions = quotas / stratum_sizes
    in_proportion = sizes * fractions[:, None]

    # A device keeps up to half of its cap for the later strata, or their rows on it would have π = 0.
    wanted_later = in_proportion[goes_later].sum(axis=0)
    kept_back = np.minimum(wanted_later, cap / 2)

    expected = np.zeros(sizes.shape)
    expected[goes_first] = _fitted(sizes[goes_first], quotas[goes_first], cap - kept_back)
    budgets_left = cap - expected.sum(axis=0)
    expected[goes_later] = _fitted(sizes[goes_later], quotas[goes_later], budgets_left)
    return expected


def _fitted(sizes: Integers, quotas: Integers, budgets: Floats) -> Floats:
    """Half of the draws are fixed in proportion to size, and the rest are fitted to the quotas and budgets.

    Without the fixed half, a stratum that cannot reach its quota would push all others off its devices.
    """
    rows = sizes.astype(float)
    fixed = _scaled(rows, quotas.astype(float), budgets, room=rows) / 2
    room = rows - fixed
    quotas_left = quotas - fixed.sum(axis=1)
    budgets_left = budgets - fixed.sum(axis=0)

    rest: Floats = room
    for _ in range(FITTING_ROUNDS):
        before = rest
        rest = _scaled(before, quotas_left, budgets_left, room)
        change = np.abs(rest - before).max(initial=0)
        if change < FITTED:
            break
    fitted: Floats = fixed + rest
    return fitted


def _scaled(draws: Floats, quotas: Floats, budgets: Floats, room: Floats) -> Floats:
    """One round of iterative proportional fitting. It ends on the budgets, so that those always hold."""
    of_strata = np.maximum(draws.sum(axis=1), TINY)
    to_quota = quotas / of_strata
    draws = np.minimum(draws * to_quota[:, None], room)

    of_devices = draws.sum(axis=0)
    is_over = of_devices > budgets
    to_budget = np.ones(len(of_devices))
    to_budget[is_over] = budgets[is_over] / of_devices[is_over]
    scaled: Floats = draws * to_budget
    return scaled


def rounded(expected: Floats, chance: Chance) -> Integers:
    """Each entry goes up or down to a whole number, and its mean is what it was."""
    strata = len(expected)
    amounts = np.floor(expected * ONE).astype(np.int64)

    # The graph's nodes are the strata and then the devices. Its edges are the entries that are not whole.
    graph: Graph = defaultdict(dict)
    for stratum, device in np.argwhere(amounts % ONE).tolist():
        graph[stratum][strata + device] = None
        graph[strata + device][stratum] = None

    for start in sorted(graph):
        while graph[start]:
            walk = _cycle_or_path(graph, start)
            entries = [(min(edge), max(edge) - strata) for edge in pairwise(walk)]
            _shift(amounts, entries, chance)
            for stratum, device in entries:
                if amounts[stratum, device] % ONE == 0:
                    del graph[stratum][strata + device]
                    del graph[strata + device][stratum]
    return amounts // ONE


def _shift(amounts: Integers, entries: list[Entry], chance: Chance) -> None:
    """Move alternate entries in opposite directions, until one is whole. Each inner node keeps its sum."""
    signs = dict(zip(entries, cycle([1, -1])))
    forward = ONE
    back = ONE
    for entry, sign in signs.items():
        signed = sign * int(amounts[entry])
        forward = min(forward, -signed % ONE)
        back = min(back, signed % ONE)

    # With these odds, the mean step is 0.
    goes_forward = chance.below(forward + back) < back
    step = forward if goes_forward else -back
    for entry, sign in signs.items():
        amounts[entry] += sign * step


def _cycle_or_path(graph: Graph, start: int) -> list[int]:
    """A cycle, or else a path that can be made longer at neither end."""
    walk = [start]
    has_turned = False
    while True:
        previous = walk[-2] if len(walk) > 1 else None
        onward = (node for node in graph[walk[-1]] if node != previous)
        following = next(onward, None)
        if following is None:
            if has_turned:
                return walk
            walk.reverse()
            has_turned = True
        elif following in walk:
            cycle_start = walk.index(following)
            return [*walk[cycle_start:], following]
        else:
            walk.append(following)
