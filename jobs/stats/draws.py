"""Which clusters each resample holds. Resample r depends on the seed, r and the strata's sizes alone."""

import numpy as np

from jobs.stats.arrays import Floats
from jobs.stats.design import Design
from jobs.stats.settings import Method

WORDS_IN_BLOCK = 8  # one step of Philox's counter gives eight 32-bit words
WORDS_AT_ONCE = 2**15  # few enough to stay in the processor's cache from drawing to counting


class Draws:
    def __init__(self, design: Design, method: Method, seed: int) -> None:
        sizes = np.array(design.sizes)
        # A lone cluster is simply drawn: it gets no interval, but must not divide by zero.
        drawn = sizes if method == "percentile" else np.maximum(sizes - 1, 1)
        self.scale: Floats = np.repeat(sizes / drawn, sizes)  # what one draw of each cluster counts for
        self._seed = seed
        self._clusters = design.clusters
        self._choices = np.repeat(sizes, drawn).astype(np.int64)
        self._blocks = -(-len(self._choices) // WORDS_IN_BLOCK)
        self._at_once = max(1, WORDS_AT_ONCE // self._clusters)
        # Adding this to a draw's place in its stratum gives its cell in a flattened run of resamples.
        first_of_stratum = np.repeat(np.cumsum(sizes) - sizes, drawn)
        self._offsets = np.arange(self._at_once)[:, None] * self._clusters + first_of_stratum

    def multiplicities(self, start: int, stop: int) -> Floats:
        """How often each cluster (a column) is drawn in each resample of the range (a row)."""
        # NumPy promises to keep the raw stream, and makes no such promise for Generator's methods.
        stream = np.random.Philox(key=self._seed, counter=start * self._blocks)
        counts = np.empty((stop - start, self._clusters))
        for first in range(0, len(counts), self._at_once):
            rows = counts[first : first + self._at_once]
            raw = stream.random_raw(len(rows) * self._blocks * WORDS_IN_BLOCK // 2)
            words = raw.astype("<u8", copy=False).view("<u4").reshape(len(rows), -1)
            cells = words[:, : len(self._choices)].astype(np.int64)
            cells *= self._choices
            cells >>= 32
            cells += self._offsets[: len(rows)]
            rows[:] = np.bincount(cells.ravel(), minlength=rows.size).reshape(rows.shape)
        return counts
