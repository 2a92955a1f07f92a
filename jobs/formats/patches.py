"""Knows an image by a few patches of its pixels, which stay the same when it is saved again or cut otherwise.

The patches lie on a grid from the source image's corner. Each crop gives those with the lowest hashes. So
the lowest of a large tile is also the lowest of the small tile that holds it, and two tilings share it.
"""

from typing import Any

from numpy.typing import NDArray

from services.digests import digest_bytes

SIDE = 16
PATCHES_KEPT = 2  # of each crop, since another tiling may cut through one
FEWEST_COLOURS = 16  # unrelated images share plainer patches, such as those of a white sky


def patch_digests(pixels: NDArray[Any], corner: tuple[int, int]) -> list[str]:
    """`pixels` has its bands last. `corner` is the column and row of its first pixel in the source image."""
    height, width, bands = pixels.shape
    column, row = corner
    by_digest = {}
    for top in range(-row % SIDE, height - SIDE + 1, SIDE):
        for left in range(-column % SIDE, width - SIDE + 1, SIDE):
            patch = pixels[top : top + SIDE, left : left + SIDE]
            by_digest[digest_bytes(patch.tobytes())] = patch

    kept: list[str] = []
    for digest in sorted(by_digest):
        colours = by_digest[digest].reshape(-1, bands)
        if len({colour.tobytes() for colour in colours}) >= FEWEST_COLOURS:
            kept.append(digest)
        if len(kept) == PATCHES_KEPT:
            break
    return kept
