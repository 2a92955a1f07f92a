"""Knows a file of labels by its pixels, so that the ledger finds it when it has been saved again."""

import numpy as np

from jobs.formats.maps import Map, strips
from jobs.stats.arrays import Flags
from services.digests import digest_bytes

ROWS = 256  # enough to tell two segments apart, and quick for a map of any size


def first_ink_digest(labels: Map) -> str | None:
    """A hash of the labels' size and their first rows of ink. None if no row has both ink and background."""
    for top, bottom in strips(0, labels.height, labels.width):
        is_marked = _marked(labels, top, bottom)
        mixed_rows = np.flatnonzero(is_marked.any(axis=1) & ~is_marked.all(axis=1))
        if len(mixed_rows):
            first = top + int(mixed_rows[0])
            pattern = _marked(labels, first, min(first + ROWS, labels.height))
            return digest_bytes(f"{labels.shape} {first}".encode() + np.packbits(pattern).tobytes())
    return None


def _marked(labels: Map, top: int, bottom: int) -> Flags:
    rows = labels.rows(top, bottom)
    return rows.with_data(rows.values > 0)
