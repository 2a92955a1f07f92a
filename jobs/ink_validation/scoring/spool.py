"""One class's float scores, put aside in a temporary file.

From 0 to 1, float32 values are in the order of their bits read as integers: their *keys*. The file holds
keys in batches, and within a batch they are grouped into *buckets* by their leading bits.
"""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jobs.ink_validation.inputs.scales import Scores
from jobs.ink_validation.scoring.tally import QUANTILES, Counts

Keys = NDArray[np.uint32]
Span = tuple[int, int]  # of keys in the file: the first, and the one after the last

KEY_BYTES = 4
KEY_OF_ONE = 0x3F800000
BUCKET_BITS = 22  # leaves one byte for the bucket, which NumPy sorts in a single pass
KEYS_IN_BUCKET = 2**BUCKET_BITS
BUCKETS = (KEY_OF_ONE >> BUCKET_BITS) + 1
FIRST_KEYS = np.arange(BUCKETS + 1, dtype=np.uint32) << BUCKET_BITS  # of each bucket, and past the last
KEYS_AT_ONCE = 2**20


def keys_of(scores: Scores) -> Keys:
    return np.abs(scores).view(np.uint32)  # −0.0 has bits of its own


@dataclass(frozen=True)
class Batch:
    tile: int
    bounds: Counts  # where each bucket starts in the file, and where the last one ends


class Spool:
    """It also keeps every `step`th key in memory, as a sample from which to choose bins."""

    def __init__(self, file: io.BufferedRandom, step: int) -> None:
        self._file = file
        self._step = step
        self._size = 0
        self._batches: list[Batch] = []
        self._samples = [np.empty(0, np.uint32)]
        self.bucket_sizes: Counts = np.zeros(BUCKETS, np.int64)

    def add(self, tile: int, scores: Scores) -> None:
        keys = keys_of(scores)
        buckets = (keys >> BUCKET_BITS).astype(np.uint8)
        keys = keys.take(buckets.argsort(kind="stable"))
        self._file.write(keys.data)

        # The keys are in order as far as their buckets go, and that is all that this search compares.
        bounds = np.searchsorted(keys, FIRST_KEYS)
        self._batches.append(Batch(tile, self._size + bounds))
        self.bucket_sizes += np.diff(bounds)

        # The step carries over from batch to batch, or the sample would favour each one's lowest scores.
        first_sampled = -self._size % self._step
        self._samples.append(keys[first_sampled :: self._step].copy())
        self._size += len(keys)

    def quantiles(self) -> Scores:
        keys = np.concatenate(self._samples)
        sample = np.sort(keys).view(np.float32)
        if len(sample) == 0:
            return sample
        places = (QUANTILES * len(sample)).astype(np.intp)
        return sample[places]

    def by_tile(self) -> Iterator[tuple[int, Keys]]:
        for batch in self._batches:
            whole = (batch.bounds[0], batch.bounds[-1])
            yield batch.tile, self._read([whole])

    def bucket(self, number: int) -> Iterator[Keys]:
        """The bucket's keys without their leading bits, some at a time."""
        spans = []
        count = 0
        for batch in self._batches:
            start, stop = batch.bounds[number : number + 2].tolist()
            if start < stop:
                spans.append((start, stop))
                count += stop - start
            if count >= KEYS_AT_ONCE or batch is self._batches[-1]:
                keys = self._read(spans)
                keys &= np.uint32(KEYS_IN_BUCKET - 1)
                yield keys
                spans = []
                count = 0

    def _read(self, spans: Sequence[Span]) -> Keys:
        count = sum(stop - start for start, stop in spans)
        keys = np.empty(count, np.uint32)
        filled = 0
        for start, stop in spans:
            end = filled + stop - start
            self._file.seek(KEY_BYTES * start)
            self._file.readinto(keys[filled:end].data)
            filled = end
        return keys
