"""The stage that chooses the crop of a segment in which the page shows every model.

It sees only the labels and the mask, so the choice favours no model.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BaseModel

from jobs.formats.maps import strips
from jobs.ink_validation.inputs.truth import Truth, TruthReader, open_truth
from jobs.ink_validation.inputs.view import View, draw_labels
from jobs.ink_validation.scoring.tally import BACKGROUND, INK, Counts
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest

BLOCK = 120  # pixels. A crop starts at a whole number of blocks from the corner of the mask's box
BLOCKS_IN_A_CROP = 8  # along a side
DOTS = 320  # along a picture's side


class CropShard(BaseModel, frozen=True):
    segment: str
    truth: Truth
    box: View  # around the mask


class Crop(BaseModel, frozen=True):
    view: View
    picture: Digest  # of the labels


def choose_crop(shard: CropShard, blobs: Blobs) -> Crop:
    """The crop in which the scarcer class has the most pixels."""
    box = shard.box
    with open_truth(shard.truth, blobs) as truth:
        counts = _count_by_block(truth, box)
        window = [min(BLOCKS_IN_A_CROP, blocks) for blocks in counts.shape[1:]]
        in_crop = sliding_window_view(counts, window, axis=(1, 2)).sum(axis=(3, 4))
        merit = in_crop.min(axis=0)
        if not merit.any():
            merit = in_crop.sum(axis=0)
        row, column = np.unravel_index(merit.argmax(), merit.shape)

        top = box.top + BLOCK * int(row)
        left = box.left + BLOCK * int(column)
        side = BLOCK * BLOCKS_IN_A_CROP
        view = View(
            top=top,
            bottom=min(top + side, box.bottom),
            left=left,
            right=min(left + side, box.right),
            dots=DOTS,
        )
        picture = draw_labels(*view.sample_truth(truth))
    return Crop(view=view, picture=blobs.put(picture))


def _segment(shard: CropShard) -> str:
    return shard.segment


CROP = Stage(
    name="ink-crop",
    version=1,
    arguments=CropShard,
    result=Crop,
    compute=choose_crop,
    label=_segment,
    checks_input=True,  # so that a dry run goes on to the maps
)


def _count_by_block(truth: TruthReader, box: View) -> Counts:
    """The scored pixels by class, and by row and column of blocks."""
    lefts = np.arange(0, box.right - box.left, BLOCK)
    block_rows = math.ceil((box.bottom - box.top) / BLOCK)
    counts = np.zeros((2, block_rows, len(lefts)), np.int64)
    for row, start in enumerate(range(box.top, box.bottom, BLOCK)):
        for top, bottom in strips(start, min(start + BLOCK, box.bottom), truth.width):
            mask = truth.mask(top, bottom)[:, box.left : box.right]
            ink = truth.labels(top, bottom)[:, box.left : box.right] & mask
            for label, pixels in ((BACKGROUND, mask ^ ink), (INK, ink)):
                counts[label, row] += np.add.reduceat(pixels.sum(axis=0, dtype=np.int32), lefts)
    return counts
