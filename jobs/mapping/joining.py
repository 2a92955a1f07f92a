"""The stage `join`: puts the parts together as one GeoTIFF, counts each class, and draws a small picture."""

import math
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import BaseModel

from jobs.formats.crops import IGNORED, Pixels, Size
from jobs.formats.snapshot import Georeference
from jobs.mapping.classifying import part_file, read_classes
from jobs.mapping.pieces import Piece
from jobs.mapping.pyramid import Pyramid, thinned
from jobs.reports.colours import Colour, colours_of
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest
from services.errors import MismatchError
from services.scratch import scratch_folder

PICTURE_SIDE = 1024


class Parts(BaseModel, frozen=True):
    size: Size
    georeference: Georeference | None
    values: tuple[int, ...]  # of the classes
    pieces: list[Piece]
    classes: list[Digest]  # one for each piece


class Joined(BaseModel, frozen=True):
    geotiff: Digest
    picture: Digest
    picture_step: int  # it shows one pixel in so many, across and down
    pixels: list[int]  # of each class


def join(shard: Parts, blobs: Blobs) -> Joined:
    width, height = shard.size
    step = math.ceil(max(shard.size) / PICTURE_SIDE)
    picture = np.full((math.ceil(height / step), math.ceil(width / step)), IGNORED, np.uint8)
    counts = np.zeros(IGNORED + 1, np.int64)
    colours = colours_of(shard.values)

    with scratch_folder("join") as folder:
        pyramid = Pyramid(shard.size, folder)
        with pyramid.writing():
            for piece, digest in zip(shard.pieces, shard.classes, strict=True):
                classes = read_classes(piece.part, digest, shard.values, blobs)
                _check_gaps(piece, classes)
                pyramid.add(piece.part.box, classes)
                counts += Image.fromarray(classes).histogram()
                place, kept = thinned(piece.part.box, classes, step)
                picture[place.slices] = kept

        geotiff_path = folder / "map.tif"
        picture_path = folder / "picture.png"
        pyramid.save(geotiff_path, shard.georeference, colours)
        _save_picture(picture_path, picture, colours)
        return Joined(
            geotiff=blobs.put(geotiff_path),
            picture=blobs.put(picture_path),
            picture_step=step,
            pixels=[int(counts[value]) for value in shard.values],
        )


def _check_gaps(piece: Piece, classes: Pixels) -> None:
    """A verifier takes a part's classes on trust. But it can tell where there must be none."""
    if not piece.has_gaps(classes == IGNORED):
        raise MismatchError(f"{part_file(piece.part)}: its pixels without data are not those of the raster.")


def _save_picture(path: Path, classes: Pixels, colours: dict[int, Colour]) -> None:
    """A pixel with no data is clear."""
    palette = np.zeros((IGNORED + 1, 4), np.uint8)
    for value, colour in colours.items():
        palette[value] = *colour, 255
    picture = Image.fromarray(classes)
    picture.putpalette(palette.tobytes(), "RGBA")
    picture.save(path, "PNG")


JOIN = Stage(name="join-map", version=1, arguments=Parts, result=Joined, compute=join)
