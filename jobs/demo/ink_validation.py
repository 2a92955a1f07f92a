"""A synthetic segment: lines of made-up letters, a model that mostly finds them, and three wrong surfaces."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from jobs.stats.arrays import Flags, Floats
from services.digests import digest_bytes

# In pixels.
HEIGHT = 640
WIDTH = 1280
LETTER = 44
PITCH = 62  # from one letter to the next
LINE_SPACING = 78
STROKE = 8
TRAINING_COLUMNS = 256
FIRST_HELD_OUT_COLUMN = 304

OPTIONS = """\
# Every file here is synthetic, and the checkpoint's digest is that of no real model.
[ink-validation]
prediction = "prediction.png"
labels = "inklabels.png"
validation-mask = "validation_mask.png"
training-mask = "training_mask.png"
label-scale = "uint8"
label-threshold = 0.5
split-id = "synthetic-segment"
held-out = true
holdout-level = "within-segment"
training-overlap = "none"
label-ancestry = "independent"
model-checkpoint-sha256 = "{checkpoint}"
model-window = "17x64x64"

[ink-validation.control]
normal-plus-3 = "normal_plus_3.png"
normal-minus-3 = "normal_minus_3.png"
adjacent-winding = "adjacent_winding.png"
"""


def writing(random: np.random.Generator) -> Floats:
    """Anti-aliased strokes between the points of a 3×3 grid for each letter."""
    page = Image.new("L", (WIDTH, HEIGHT))
    pen = ImageDraw.Draw(page)
    for top in range(24, HEIGHT - LETTER, LINE_SPACING):
        for left in range(20, WIDTH - LETTER, PITCH):
            points = random.choice(9, size=4, replace=False)
            rows, columns = np.divmod(points, 3)
            corners = np.column_stack([left + columns * LETTER / 2, top + rows * LETTER / 2])
            corners += random.normal(0, 2, corners.shape)  # an unsteady hand
            pen.line(corners.ravel().tolist(), fill=255, width=STROKE, joint="curve")
    ink: Floats = gaussian_filter(np.asarray(page) / 255, 1)
    return ink


def noise(random: np.random.Generator, grain: float | tuple[float, float]) -> Floats:
    field: Floats = gaussian_filter(random.normal(size=(HEIGHT, WIDTH)), grain)
    return field / float(field.std())


def model_output(random: np.random.Generator, ink: Floats, strength: Floats) -> Floats:
    fibres = 0.7 * noise(random, (1.5, 9)) + 0.7 * noise(random, 4)
    scores: Floats = expit(strength * gaussian_filter(ink, 2) + fibres - 2.4)
    return scores


def demo(folder: Path) -> Iterator[list[str]]:
    random = np.random.default_rng(5)
    ink = writing(random)
    next_winding = writing(random)
    strength = np.clip(4.5 + 1.5 * noise(random, 30), 0, None)  # some patches are damaged
    columns = np.broadcast_to(np.arange(WIDTH), ink.shape)
    maps: dict[str, Floats | Flags] = {
        "inklabels": ink,
        "training_mask": columns < TRAINING_COLUMNS,
        "validation_mask": (columns >= FIRST_HELD_OUT_COLUMN) & (noise(random, 40) < 1.7),
        "prediction": model_output(random, ink, strength),
        "normal_plus_3": model_output(random, ink, 0.3 * strength),
        "normal_minus_3": model_output(random, ink, 0.15 * strength),
        "adjacent_winding": model_output(random, next_winding, strength),
    }
    for name, values in maps.items():
        shades = np.rint(255 * values.astype(float)).astype(np.uint8)
        Image.fromarray(shades).save(folder / f"{name}.png")
    options = OPTIONS.format(checkpoint=digest_bytes(b"synthetic"))
    (folder / "jobs.toml").write_text(options, encoding="utf-8")
    yield ["ink-validation", "--out", "results"]
