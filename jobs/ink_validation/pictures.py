"""Small pictures of the masked area. They show every nth pixel, so each dot is a real pixel's outcome."""

import io

import numpy as np
from PIL import Image
from pydantic import BaseModel

from jobs.formats.maps import Values
from jobs.ink_validation.rules import Scores
from jobs.ink_validation.truth import TruthReader
from jobs.stats.arrays import Flags

MAX_SIDE = 640
OUTSIDE = "#b9c1cc"
# In the order of twice the label plus the decision. The two errors differ in lightness as well as in hue.
OUTCOMES = {
    "True background": "#ffffff",
    "False positive": "#e66100",
    "Missed ink": "#56b4e9",
    "Found ink": "#1c2430",
}


class View(BaseModel, frozen=True):
    """The box around the mask, and the step between the pixels that are shown."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def step(self) -> int:
        return -(-max(self.bottom - self.top, self.right - self.left) // MAX_SIDE)

    def sample(self, strip: Values, top: int) -> Values:
        rows = np.arange(self.top, self.bottom, self.step) - top
        return strip[rows[(rows >= 0) & (rows < len(strip))], self.left : self.right : self.step]

    def sample_truth(self, truth: TruthReader) -> tuple[Flags, Flags]:
        rows = range(self.top, self.bottom, self.step)
        labels = np.concatenate([self.sample(truth.labels(row, row + 1), row) for row in rows])
        mask = np.concatenate([self.sample(truth.mask(row, row + 1), row) for row in rows])
        return labels, mask


def _png(pixels: Values, colours: list[str] | None = None) -> bytes:
    image = Image.fromarray(pixels.astype(np.uint8))
    if colours:
        image.putpalette(bytes.fromhex("".join(colours).replace("#", "")))
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return stream.getvalue()


def draw_labels(labels: Flags, mask: Flags) -> bytes:
    return _png(np.where(mask, labels, 2), ["#000000", "#ffffff", OUTSIDE])


def draw_scores(scores: Scores) -> bytes:
    return _png(np.rint(255 * scores))


def draw_errors(predicted: Flags, labels: Flags, mask: Flags) -> bytes:
    return _png(np.where(mask, 2 * labels + predicted, len(OUTCOMES)), [*OUTCOMES.values(), OUTSIDE])
