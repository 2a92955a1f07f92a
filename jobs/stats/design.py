"""The clusters that are drawn, and the strata that they are drawn within."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jobs.stats.arrays import Flags, Integers
from jobs.stats.settings import Method
from services.errors import InputError, Problems

MAX_CLUSTERS = 20_000_000


@dataclass(frozen=True, eq=False)
class Design:
    """Clusters numbered from 0, stratum after stratum."""

    sizes: tuple[int, ...]  # the clusters in each stratum
    strata: tuple[str, ...] = ()  # their names; none where the sample is not stratified
    ids: NDArray[np.str_] | None = None  # each cluster's name, where rows find their cluster by name

    def __post_init__(self) -> None:
        if self.clusters > MAX_CLUSTERS:
            raise InputError(f"There are {self.clusters:,} clusters, and the limit is {MAX_CLUSTERS:,}.")

    @classmethod
    def from_ids(cls, clusters: ArrayLike, strata: ArrayLike | None = None) -> "Design":
        """Number the distinct ids in their order as text, so that 7 in one file draws like "7" in another."""
        ids, cluster_of_row = distinct_texts(clusters)
        if strata is None:
            return cls((len(ids),), ids=ids)
        names, stratum_of_row = distinct_texts(strata)
        stratum_of_cluster = np.zeros(len(ids), dtype=np.intp)
        stratum_of_cluster[cluster_of_row] = stratum_of_row
        if len(astray := np.flatnonzero(stratum_of_cluster[cluster_of_row] != stratum_of_row)):
            cluster = cluster_of_row[astray[0]]
            raise InputError(
                f"Cluster '{ids[cluster]}' lies in the strata '{names[stratum_of_row[astray[0]]]}' and "
                f"'{names[stratum_of_cluster[cluster]]}'. Give each cluster one stratum."
            )
        sizes = tuple(np.bincount(stratum_of_cluster).tolist())
        return cls(sizes, tuple(names.tolist()), ids[np.argsort(stratum_of_cluster, kind="stable")])

    @property
    def clusters(self) -> int:
        return sum(self.sizes)

    def numbers_of(self, clusters: ArrayLike) -> Integers:
        """The number of each named cluster."""
        if self.ids is None:
            raise ValueError("This design's clusters have no names.")
        names, name_of_row = distinct_texts(clusters)
        if len(unknown := np.setdiff1d(names, self.ids)):
            raise InputError(f"Cluster '{unknown[0]}' is not in the list of clusters that are resampled.")
        order = np.argsort(self.ids)
        return order[np.searchsorted(self.ids[order], names)][name_of_row]

    @cached_property
    def first_clusters(self) -> Integers:
        """The number of each stratum's first cluster."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def stratum_size_of_each(self) -> Integers:
        """For each cluster, how many clusters its stratum has."""
        return np.repeat(self.sizes, self.sizes)

    def degrees_of_freedom(self, is_used: Flags) -> int:
        """The clusters that are used, less the strata that they lie in."""
        stratum_is_used = np.logical_or.reduceat(is_used, self.first_clusters)
        return int(np.count_nonzero(is_used) - np.count_nonzero(stratum_is_used))

    def check(self, method: Method) -> None:
        """Refuse a design that the method cannot resample."""
        if self.strata and method == "percentile":
            raise InputError("The percentile method takes no strata. Use rao-wu, or leave the strata out.")
        problems = Problems()
        for name, size in zip(self.strata, self.sizes, strict=False):
            if size == 1:
                problems.add(
                    InputError(
                        f"Stratum '{name}' has one cluster, so its variance cannot be estimated. "
                        "Merge it with a similar stratum."
                    )
                )
        problems.raise_any()


def distinct_texts(values: ArrayLike) -> tuple[NDArray[np.str_], Integers]:
    """The distinct values, sorted as text, and each value's place among them."""
    array = np.asarray(values)
    distinct, places = np.unique(array.astype(str) if array.dtype == object else array, return_inverse=True)
    # Only the distinct values are turned into text: there may be millions of rows.
    texts, places_as_text = np.unique(distinct.astype(str), return_inverse=True)
    return texts, places_as_text[places]
