"""The clusters that are drawn, and the strata that they are drawn within."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jobs.stats.arrays import Flags, Floats, Integers
from jobs.stats.cells import Cells, Replicates
from jobs.stats.settings import Method
from services.errors import InputError, Problems

MAX_CLUSTERS = 20_000_000

Texts = NDArray[np.str_]


@dataclass(frozen=True, eq=False)
class Design:
    """Clusters numbered from 0, stratum after stratum: sizes (2, 3) means 0 and 1, and then 2, 3 and 4."""

    sizes: tuple[int, ...]  # the clusters in each stratum
    strata: tuple[str, ...] = ()  # their names; none where the sample is not stratified
    ids: Texts | None = None  # each cluster's name, where rows find their cluster by name
    # The clusters of each stratum in the population, for the finite-population correction.
    populations: tuple[float, ...] = field(default=(), metadata={"packed": "unless default"})
    # Where a resample can give the rows of one cluster different weights.
    cells: Cells | None = field(default=None, metadata={"packed": "unless default"})

    def __post_init__(self) -> None:
        if self.clusters > MAX_CLUSTERS:
            raise InputError(f"There are {self.clusters:,} clusters, and the limit is {MAX_CLUSTERS:,}.")

    @classmethod
    def from_ids(cls, clusters: ArrayLike, strata: ArrayLike | None = None) -> "Design":
        """Number the distinct ids in their order as text, so that 7 in one file draws like "7" in another."""
        ids, cluster_of_row = distinct_texts(clusters)
        if strata is None:
            return cls(sizes=(len(ids),), ids=ids)

        names, stratum_of_row = distinct_texts(strata)
        # Each cluster takes the stratum of its last row. Its other rows must then agree.
        stratum_of_cluster = np.zeros(len(ids), dtype=np.intp)
        stratum_of_cluster[cluster_of_row] = stratum_of_row
        disagrees = stratum_of_cluster[cluster_of_row] != stratum_of_row
        if disagrees.any():
            row = disagrees.argmax()
            cluster = cluster_of_row[row]
            one = names[stratum_of_row[row]]
            another = names[stratum_of_cluster[cluster]]
            raise InputError(
                f"Cluster '{ids[cluster]}' lies in the strata '{one}' and '{another}'. "
                "Give each cluster one stratum."
            )

        sizes = np.bincount(stratum_of_cluster)
        by_stratum = np.argsort(stratum_of_cluster, kind="stable")
        return cls(
            sizes=tuple(sizes.tolist()),
            strata=tuple(names.tolist()),
            ids=ids[by_stratum],
        )

    @property
    def clusters(self) -> int:
        return sum(self.sizes)

    @property
    def is_reweighted(self) -> bool:
        """Whether a resample does more than count how often it draws each cluster."""
        return bool(self.populations) or self.cells is not None

    @property
    def width(self) -> int:
        """The weights that a resample sets: one a cell, or else one a cluster."""
        return len(self.cells.clusters) if self.cells else self.clusters

    @property
    def replicates(self) -> Replicates | None:
        """The replicate weights that came with the table, which take the place of resamples."""
        return self.cells.replicates if self.cells else None

    @cached_property
    def unsampled_of_each(self) -> Floats:
        """For each cluster, the share of its stratum that is not in the sample: 1 − n / N."""
        if not self.populations:
            return np.ones(self.clusters)
        unsampled = 1 - np.divide(self.sizes, self.populations)
        return np.repeat(unsampled, self.sizes)

    @cached_property
    def first_clusters(self) -> Integers:
        """The number of each stratum's first cluster."""
        sizes = np.array(self.sizes)
        firsts: Integers = sizes.cumsum() - sizes
        return firsts

    @cached_property
    def stratum_size_of_each(self) -> Integers:
        """For each cluster, how many clusters its stratum has."""
        return np.repeat(self.sizes, self.sizes)

    def numbers_of(self, clusters: ArrayLike) -> Integers:
        """The number of each named cluster."""
        ids = self.ids
        if ids is None:
            raise ValueError("This design's clusters have no names.")
        names, name_of_row = distinct_texts(clusters)
        unknown = np.setdiff1d(names, ids)
        if len(unknown):
            raise InputError(f"Cluster '{unknown[0]}' is not in the list of clusters that are resampled.")
        order = np.argsort(ids)
        places = np.searchsorted(ids[order], names)
        number_of_name = order[places]
        return number_of_name[name_of_row]

    def degrees_of_freedom(self, is_used: Flags) -> int:
        """The clusters that are used, less the strata that they lie in."""
        stratum_is_used = np.logical_or.reduceat(is_used, self.first_clusters)
        clusters = np.count_nonzero(is_used)
        strata = np.count_nonzero(stratum_is_used)
        return int(clusters - strata)

    def check(self, method: Method) -> None:
        """Refuse a design that the method cannot resample."""
        if method == "percentile" and (self.populations or self.replicates):
            raise InputError(
                "The percentile method takes no population size and no replicate weights. Leave --method out."
            )
        if not self.strata:
            return
        if method == "percentile":
            raise InputError("The percentile method takes no strata. Use rao-wu, or leave the strata out.")
        problems = Problems()
        populations = self.populations or [None] * len(self.sizes)
        for name, size, population in zip(self.strata, self.sizes, populations, strict=False):
            if size == 1 and population != 1:  # a stratum that is wholly in the sample has no variance
                message = (
                    f"Stratum '{name}' has one cluster, so its variance cannot be estimated. "
                    "Merge it with a similar stratum."
                )
                problems.add(InputError(message))
        problems.raise_any()


def distinct_texts(values: ArrayLike) -> tuple[Texts, Integers]:
    """The distinct values, sorted as text, and each value's place among them."""
    array = np.asarray(values)
    if array.dtype == object:  # mixed types cannot be sorted as they are
        array = array.astype(str)
    distinct, places = np.unique(array, return_inverse=True)
    # Only the distinct values are turned into text: there may be millions of rows.
    as_text = distinct.astype(str)
    texts, places_as_text = np.unique(as_text, return_inverse=True)
    return texts, places_as_text[places]
