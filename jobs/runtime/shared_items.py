"""Finds the held-out items that two looks have in common: by file, source image, place and pixels."""

from jobs.runtime.footprints import Footprints
from jobs.runtime.ledger import IMAGES, PATCHES, PLACES, SOURCE_IMAGES, Look


def _sources(look: Look) -> list[str]:
    return look.items.get(SOURCE_IMAGES) or look.items.get(IMAGES, [])


class Items:
    """The items of one run."""

    def __init__(self, look: Look) -> None:
        self._digests = {kind: set(digests) for kind, digests in look.items.items()}
        self._sources = set(_sources(look))
        self._footprints = Footprints(look.footprints)

    def count_shared(self, look: Look) -> dict[str, int]:
        """How many of them the look saw too, for each kind of which it saw any."""
        counts = {}
        for kind, digests in look.items.items():
            ours = self._digests.get(kind, set())
            counts[kind] = len(ours.intersection(digests))

        has_every_image = counts.get(IMAGES) == len(self._digests.get(IMAGES, []))
        if has_every_image:  # their sources and places would add nothing
            counts[SOURCE_IMAGES] = 0
        else:
            counts[SOURCE_IMAGES] = self._count_sources(look, shared_images=counts.get(IMAGES, 0))
            counts[PLACES] = self._footprints.count_overlapped(look.footprints)
        if any(count for kind, count in counts.items() if kind != PATCHES):  # those say more to a reader
            counts[PATCHES] = 0
        return {kind: count for kind, count in counts.items() if count}

    def _count_sources(self, look: Look, shared_images: int) -> int:
        count = len(self._sources.intersection(_sources(look)))
        is_uncut = SOURCE_IMAGES not in self._digests
        if is_uncut and count == shared_images:  # the very same files
            return 0
        return count
