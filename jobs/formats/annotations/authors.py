"""Finds two people's outlines of one object, in a map that says who drew each feature."""

from collections.abc import Mapping

import shapely

from jobs.formats.annotations.shapes import SECOND_VERSION_IOU, UNLABELLED, Outline
from services.errors import InputError

_PROPERTIES = ("annotator", "reviewer", "labeler", "labeller", "rater", "author", "user", "created_by")


def author_in(properties: Mapping[str, str]) -> str | None:
    for name in _PROPERTIES:
        if properties.get(name, UNLABELLED) != UNLABELLED:
            return properties[name]
    return None


def _are_two_versions(first: shapely.Polygon, second: shapely.Polygon) -> bool:
    if not first.is_valid or not second.is_valid or first.equals(second):
        return False
    in_both = first.intersection(second).area
    return bool(in_both >= SECOND_VERSION_IOU * first.union(second).area)


def check_one_author(authors: Mapping[Outline, str]) -> None:
    """People who shared out the work between them are one review. Those who each did all of it are two."""
    if len(set(authors.values())) < 2:
        return
    outlines = [outline for outline in authors if len(set(outline.rings[0])) >= 3]
    polygons = [shapely.Polygon(outline.rings[0]) for outline in outlines]
    index = shapely.STRtree(polygons)
    for outline, polygon in zip(outlines, polygons, strict=True):
        for row in index.query(polygon):
            other = outlines[row]
            is_rival = authors[other] != authors[outline] and other.label == outline.label
            if is_rival and _are_two_versions(polygon, polygons[row]):
                raise InputError(
                    f"{outline.place}: {authors[outline][:40]} outlined the same object as "
                    f"{authors[other][:40]} did. A review is one person's: save each person's apart."
                )
