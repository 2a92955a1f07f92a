"""Which clusters each resample holds. Resample r depends on the seed, r and the strata's sizes alone.

The random numbers come from Philox, a generator that can start anywhere in its stream. So a worker draws
resamples 500 to 749 without drawing those before. `docs/statistics.md` gives the recipe, which must never
change, because published bundles are recomputed with it.
"""

import math

import numpy as np

from jobs.stats.arrays import Floats, Integers
from jobs.stats.design import Design
from jobs.stats.settings import Method

WORD_BITS = 32  # one random word makes one draw
WORDS_A_STEP = 8  # of Philox's counter
WORDS_AT_ONCE = 2**15  # few enough to stay in the processor's cache from drawing to counting


class Draws:
    """The resamples of one design and one seed."""

    def __init__(self, design: Design, method: Method, seed: int) -> None:
        sizes = np.array(design.sizes)
        drawn = _draws_by_stratum(sizes, method)
        self.scale: Floats = np.repeat(sizes / drawn, sizes)  # what one draw of each cluster counts for
        self._seed = seed
        self._clusters = design.clusters

        # For each draw of a resample: how many clusters it chooses from, and the first of them.
        self._choices = np.repeat(sizes, drawn).astype(np.int64)
        first_choices = np.repeat(design.first_clusters, drawn)
        self._draws = len(first_choices)
        self._steps = math.ceil(self._draws / WORDS_A_STEP)

        # Several resamples are counted at once, in a table with a row a resample and a column a cluster.
        self._rows_at_once = max(1, WORDS_AT_ONCE // design.clusters)
        row_starts = np.arange(self._rows_at_once) * design.clusters
        self._first_cells = np.add.outer(row_starts, first_choices)

    def multiplicities(self, start: int, stop: int) -> Floats:
        """How often each cluster (a column) is drawn in each resample of the range (a row)."""
        resamples = stop - start
        # NumPy promises to keep the raw stream, and makes no such promise for Generator's methods.
        stream = np.random.Philox(key=self._seed, counter=start * self._steps)
        table = np.empty((resamples, self._clusters))
        for first in range(0, resamples, self._rows_at_once):
            last = first + self._rows_at_once
            rows = table[first:last]
            cells = self._draw_cells(stream, len(rows))
            counts = np.bincount(cells.ravel(), minlength=rows.size)
            rows[:] = counts.reshape(rows.shape)
        return table

    def _draw_cells(self, stream: "np.random.Philox", resamples: int) -> Integers:
        """The cell of the table that each draw of the next resamples falls in."""
        words_each = self._steps * WORDS_A_STEP
        pairs_of_words = stream.random_raw(resamples * words_each // 2)
        little_endian = pairs_of_words.astype("<u8", copy=False)  # the low word first, on any processor
        words = little_endian.view("<u4")
        words = words.reshape(resamples, words_each)
        words = words[:, : self._draws]

        # The word u picks cluster ⌊u · n / 2³²⌋ of its stratum's n.
        cells = words.astype(np.int64)
        cells *= self._choices
        cells >>= WORD_BITS
        cells += self._first_cells[:resamples]
        return cells


def _draws_by_stratum(sizes: Integers, method: Method) -> Integers:
    if method == "percentile":
        return sizes
    # A lone cluster is simply drawn: it gets no interval, but must not divide by zero.
    return np.maximum(sizes - 1, 1)
