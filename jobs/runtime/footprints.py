"""The ground that a look covered, so that another cut of the same place counts as a look at it too."""

from collections.abc import Sequence

Footprint = list[tuple[float, float]]  # a crop's corners, as longitude and latitude

# Neighbours that only share an edge overlap by a sliver, since corners are rounded and reprojected.
LEAST_SHARE = 0.02  # of the smaller footprint


class Footprints:
    """One run's footprints, indexed to be compared with many other looks."""

    def __init__(self, footprints: Sequence[Footprint]) -> None:
        self._index = None
        if footprints:
            import shapely  # only runs on maps pay for it

            self._index = shapely.STRtree(shapely.polygons(footprints))

    def count_overlapped(self, others: Sequence[Footprint]) -> int:
        """How many of the run's footprints share ground with one of `others`."""
        if self._index is None or not others:
            return 0
        import numpy as np
        import shapely

        their_shapes = np.asarray(shapely.polygons(others))
        their_rows, our_rows = self._index.query(their_shapes, predicate="intersects")
        theirs = their_shapes[their_rows]
        ours = self._index.geometries[our_rows]
        common_area = shapely.area(shapely.intersection(shapely.make_valid(theirs), shapely.make_valid(ours)))
        smaller_area = np.minimum(shapely.area(theirs), shapely.area(ours))
        overlapped = our_rows[common_area > LEAST_SHARE * smaller_area]
        return len(set(overlapped))
