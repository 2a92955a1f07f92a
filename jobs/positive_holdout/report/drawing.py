"""The stage `draw`: one crop's image, and for each model a see-through layer of its hits and misses."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels
from jobs.positive_holdout.report.class_drawing import class_layers, class_texture
from jobs.positive_holdout.scoring.stage import PredictedCrop, scored_mask
from jobs.reports.textures import Texture, textured
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest

MAX_SIDE = 512


class Paint(NamedTuple):
    """The colour of the pixels that have this label and this prediction."""

    label: int
    predicted: int
    colour: tuple[int, int, int, int]
    meaning: str
    texture: Texture = "plain"


# Blue against orange and purple stays distinct with the common kinds of colour blindness.
LEGEND = (
    Paint(BACKGROUND, 0, (0, 0, 0, 0), "background, left clear"),
    Paint(TARGET, 1, (20, 150, 255, 170), "hit"),
    Paint(TARGET, 0, (255, 90, 0, 215), "miss", "striped"),
    Paint(BACKGROUND, 1, (215, 40, 215, 200), "false alarm", "dotted"),
    Paint(IGNORED, 1, (250, 235, 110, 140), "predicted but ignored, so unscored"),
    Paint(IGNORED, 0, (20, 20, 20, 140), "ignored"),
)


class Drawn(BaseModel, frozen=True):
    photograph: Digest
    overlays: list[Digest]  # one for each model. With classes, one of the labels comes first


def draw_crop(shard: PredictedCrop, blobs: Blobs) -> Drawn:
    image = shard.read_photograph(blobs)
    predictions = shard.read_predictions(blobs)
    mask = scored_mask(shard.read_mask(blobs), predictions)
    if shard.class_values:
        layers = class_layers(mask, predictions, shard.class_values)
        textures = [class_texture(place) for place in range(len(shard.class_values))]
    else:
        layers = [_layer(mask, prediction) for prediction in predictions]
        textures = [paint.texture for paint in LEGEND]
    overlays = [blobs.put(_overlay(indices, palette, textures)) for indices, palette in layers]
    return Drawn(photograph=blobs.put(_photograph(image)), overlays=overlays)


def _shrunk(pixels: Pixels, resampling: Image.Resampling) -> Image.Image:
    picture = Image.fromarray(pixels)
    picture.thumbnail((MAX_SIDE, MAX_SIDE), resampling, reducing_gap=None)
    return picture


def _photograph(image: Pixels) -> bytes:
    """As JPEG: two hundred lossless crops would make a page of fifty megabytes."""
    picture = _shrunk(image, Image.Resampling.BOX)
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=85)
    return stream.getvalue()


def _layer(mask: Pixels, prediction: Pixels) -> tuple[Pixels, list[int]]:
    """Each pixel's place in the legend, and the legend as a palette."""
    indices = np.zeros(mask.shape, dtype=np.uint8)
    is_predicted = prediction == TARGET
    palette: list[int] = []
    for index, paint in enumerate(LEGEND):
        is_painted = (mask == paint.label) & (is_predicted == bool(paint.predicted))
        indices += is_painted * np.uint8(index)  # a pixel has one paint, and adding is quicker than indexing
        palette += paint.colour
    return indices, palette


def _overlay(indices: Pixels, palette: list[int], textures: list[Texture]) -> bytes:
    shrunk = np.asarray(_shrunk(indices, Image.Resampling.NEAREST))
    drawn, palette = textured(shrunk, palette, textures)
    picture = Image.fromarray(drawn)
    picture.putpalette(palette, "RGBA")
    stream = io.BytesIO()
    picture.save(stream, "PNG")
    return stream.getvalue()


DRAW = Stage(
    name="draw",
    version=3,
    arguments=PredictedCrop,
    result=Drawn,
    compute=draw_crop,
    label=lambda shard: shard.id,
)
