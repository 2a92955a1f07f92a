"""Three synthetic segments and five made-up checkpoints. Two are nearly alike, and one lacks a segment."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from jobs.demo.ink_validation import model_output, noise, writing
from jobs.formats.tables import write_csv
from jobs.stats.arrays import Floats

SEGMENTS = ("recto-1", "recto-2", "verso-1")
# How strongly each checkpoint responds to ink.
STRENGTHS = {"epoch-05": 2.2, "epoch-10": 3.2, "epoch-20": 4.4, "epoch-30": 4.45, "half-size": 3.8}
AT_HALF_SIZE = "half-size"
LEFT_OUT = ("verso-1", "epoch-05")

OPTIONS = """\
# Every file here is synthetic.
[ink-ranking]
label-scale = "uint8"
label-threshold = 0.5
tile-size = 128
"""


def _save(values: Floats, folder: Path, name: str) -> str:
    shades = np.rint(255 * values).astype(np.uint8)
    (folder / name).parent.mkdir(exist_ok=True)
    Image.fromarray(shades).save(folder / name, compress_level=1)
    return name


def demo(folder: Path) -> Iterator[list[str]]:
    random = np.random.default_rng(8)
    rows = []
    for segment in SEGMENTS:
        ink = writing(random)
        labels = _save(ink, folder, f"{segment}/inklabels.png")
        condition = np.clip(1 + 0.3 * noise(random, 12), 0, None)  # some patches are damaged
        for model, strength in STRENGTHS.items():
            if (segment, model) == LEFT_OUT:
                continue
            step = 2 if model == AT_HALF_SIZE else 1
            scores = model_output(random, ink, strength * condition)[::step, ::step]
            prediction = _save(scores, folder, f"{segment}/{model}.png")
            rows.append([segment, model, prediction, labels, step])
    table = write_csv(["segment", "model", "prediction", "labels", "map_scale"], rows)
    (folder / "maps.csv").write_bytes(table)
    (folder / "jobs.toml").write_text(OPTIONS, encoding="utf-8")
    yield ["ink-ranking", "maps.csv", "--out", "ranking"]
