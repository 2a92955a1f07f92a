"""Knows an image by a few patches of its pixels, which stay the same when it is saved again or cut otherwise.

Some patches lie on a grid from the source image's corner. Each crop gives those with the lowest hashes. So
the lowest of a large tile is also the lowest of the small tile that holds it, and two tilings share it.
Another program's cut moves that corner, so further patches are chosen by their pixels alone.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from services.digests import digest_bytes

SIDE = 16
PATCHES_KEPT = 2  # of each crop, since another tiling may cut through one
FREE_PATCHES_KEPT = 4  # more, since a cut by hand leaves out part of the crop
FREE_PATCHES_TRIED = 32
FEWEST_COLOURS = 16  # unrelated images share plainer patches, such as those of a white sky

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # any large odd number would do
_LAST_RANK = np.iinfo(np.uint64).max

_Patch = NDArray[Any]


def _grid_patches(pixels: NDArray[Any], corner: tuple[int, int]) -> list[_Patch]:
    height, width, _ = pixels.shape
    column, row = corner
    by_digest = {}
    for top in range(-row % SIDE, height - SIDE + 1, SIDE):
        for left in range(-column % SIDE, width - SIDE + 1, SIDE):
            patch = pixels[top : top + SIDE, left : left + SIDE]
            by_digest[digest_bytes(patch.tobytes())] = patch
    return [by_digest[digest] for digest in sorted(by_digest)]


def _free_patches(pixels: NDArray[Any]) -> list[_Patch]:
    """Every position is ranked by a quick hash of four pixels on its patch's diagonal."""
    height, width, _ = pixels.shape
    rows, columns = height - SIDE + 1, width - SIDE + 1
    if rows < 1 or columns < 1:
        return []
    band = pixels[..., 0].astype(np.float32).view(np.uint32)
    diagonal = [band[step : step + rows, step : step + columns] for step in (0, 5, 10, 15)]
    ranks = np.zeros((rows, columns), np.uint64)
    for values in diagonal:
        ranks += values
        ranks *= _SCRAMBLE
    ranks[diagonal[0] == diagonal[1]] = _LAST_RANK  # or a flat area could fill all the first ranks

    flat = ranks.ravel()
    tried = min(FREE_PATCHES_TRIED, flat.size)
    lowest = np.argpartition(flat, tried - 1)[:tried].tolist()
    patches = []
    for position in sorted(lowest, key=lambda position: (flat[position], position)):
        top, left = divmod(position, columns)
        patches.append(pixels[top : top + SIDE, left : left + SIDE])
    return patches


def _first_digests(patches: Iterable[_Patch], count: int) -> list[str]:
    kept: list[str] = []
    for patch in patches:
        colours = patch.reshape(SIDE * SIDE, -1)
        if len({colour.tobytes() for colour in colours}) >= FEWEST_COLOURS:
            kept.append(digest_bytes(patch.tobytes()))
        if len(kept) == count:
            break
    return kept


def patch_digests(pixels: NDArray[Any], corner: tuple[int, int]) -> list[str]:
    """`pixels` has its bands last. `corner` is the column and row of its first pixel in the source image."""
    on_grid = _first_digests(_grid_patches(pixels, corner), PATCHES_KEPT)
    free = _first_digests(_free_patches(pixels), FREE_PATCHES_KEPT)
    return on_grid + free
