"""How much data an estimate rests on: its rows, its clusters, and whether a few of them outweigh the rest.

These figures are reported beside the estimate, and decide whether its interval is only descriptive.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from jobs.stats.arrays import Flags, Floats

ENOUGH_CLUSTERS = 10

RowBits = NDArray[np.uint8]  # a bit for each row of a sample, set if the row is used


@dataclass(frozen=True, eq=False)
class Support:
    rows: int
    holds_rows: Flags  # for each cluster
    effective_sample_size: float
    fewest_clusters: int  # of any part: an estimand made of several is as weak as its weakest
    dominated_by: float | None  # the effective number of clusters, where a few outweigh the rest
    # The rows used of each sample, so that rows which two parts share count once. It is not packed.
    members: Mapping[object, RowBits] = field(default_factory=dict, metadata={"packed": False})

    @classmethod
    def joint(cls, parts: Sequence["Support"]) -> "Support":
        """The support of an estimand that is made of these parts, such as a difference."""
        members = _members_of_any(parts)
        rows = 0
        for bits in members.values():
            rows += int(np.bitwise_count(bits).sum())

        holds_rows = parts[0].holds_rows.copy()
        for part in parts:
            holds_rows |= part.holds_rows

        return cls(
            rows=rows,
            holds_rows=holds_rows,
            effective_sample_size=min(part.effective_sample_size for part in parts),
            fewest_clusters=min(part.fewest_clusters for part in parts),
            dominated_by=worst_dominance(part.dominated_by for part in parts),
            members=members,
        )


def _members_of_any(parts: Sequence[Support]) -> dict[object, RowBits]:
    members: dict[object, RowBits] = {}
    for part in parts:
        for sample, bits in part.members.items():
            so_far = members.get(sample, bits)
            members[sample] = so_far | bits
    return members


def dominance(cluster_weights: Floats, clusters: int) -> float | None:
    """Kish's effective number of clusters, (Σ W)² / Σ W², where it is small although `clusters` is not."""
    weights = np.abs(cluster_weights)
    largest = weights.max(initial=0)
    if largest == 0:
        return None
    weights = weights / largest  # so that the squares stay finite
    total = weights.sum()
    squares = np.square(weights).sum()
    effective = float(total**2 / squares)

    carrying = np.count_nonzero(weights)
    if carrying < ENOUGH_CLUSTERS <= clusters:  # such as a recall with events in only a few
        return effective
    if effective < ENOUGH_CLUSTERS and effective < clusters / 2:
        return effective
    return None


def worst_dominance(found: Iterable[float | None]) -> float | None:
    """The smallest of several results of `dominance`."""
    numbers = [number for number in found if number is not None]
    return min(numbers, default=None)
