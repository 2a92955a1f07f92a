"""How much data an estimate rests on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from jobs.stats.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class Support:
    rows: int
    holds_rows: Flags  # for each cluster
    effective_sample_size: float
    # An estimand made of several is as weak as its weakest part.
    fewest_clusters: int
    dominated_by: float | None  # the effective number of clusters, where a few outweigh the rest
    # A bit for each row used, by sample, so that shared rows count once. It is not packed with the rest.
    members: Mapping[object, NDArray[np.uint8]] = field(default_factory=dict, metadata={"packed": False})

    @classmethod
    def joint(cls, parts: Sequence["Support"]) -> "Support":
        members: dict[object, NDArray[np.uint8]] = {}
        for part in parts:
            for sample, bits in part.members.items():
                members[sample] = members.get(sample, bits) | bits
        dominated = [part.dominated_by for part in parts if part.dominated_by is not None]
        return cls(
            rows=sum(int(np.bitwise_count(bits).sum()) for bits in members.values()),
            holds_rows=np.logical_or.reduce([part.holds_rows for part in parts]),
            effective_sample_size=min(part.effective_sample_size for part in parts),
            fewest_clusters=min(part.fewest_clusters for part in parts),
            dominated_by=min(dominated, default=None),
            members=members,
        )


ENOUGH_CLUSTERS = 10


def dominance(cluster_weights: Floats, clusters: int) -> float | None:
    """Kish's effective number of clusters, where it is small although the real number would pass."""
    largest = np.abs(cluster_weights).max(initial=0)
    if largest == 0:
        return None
    relative = np.abs(cluster_weights) / largest
    effective = float(relative.sum() ** 2 / np.square(relative).sum())
    if np.count_nonzero(relative) < ENOUGH_CLUSTERS <= clusters:  # such as a recall with events in only a few
        return effective
    return effective if effective < min(ENOUGH_CLUSTERS, clusters / 2) else None
