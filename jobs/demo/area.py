"""From a model to hectares: a synthetic region is mapped, sampled and labelled.

The model takes shallow water for bare soil, and shaded forest for water. So the map's own count is off, and
the sample corrects it. The labels are read from the synthetic truth, which `truth.json` adds up.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from jobs.demo import mapping
from jobs.formats.documents import dump_json
from jobs.formats.sample_design import SQUARE_METRES_A_HECTARE, read_design
from services.extras import require_extra

HEIGHT = 600
WIDTH = 900
CLASSES = "water", "forest", "bare soil"
WATER, FOREST, SOIL = range(3)

OPTIONS = f"""\
{mapping.OPTIONS}
[map-sample]
map = "map"
size = 600
least = 100
target = "water"
buffer = 3

# The labels are synthetic too. With `holdout-jobs rate serve area`, people make them.
[map-accuracy]
sample = "sample"
labels = "labels.csv"
"""


def _region() -> tuple[NDArray[np.intp], NDArray[np.uint16]]:
    """What truly covers each pixel, and what the satellite sees."""
    random = np.random.default_rng(0)
    heights = gaussian_filter(random.normal(size=(HEIGHT, WIDTH)), 18)
    deep, shore, tree_line = np.quantile(heights, [0.06, 0.08, 0.7])
    truth = np.digitize(heights, [shore, tree_line])

    looks = truth.copy()
    looks[(truth == WATER) & (heights > deep)] = SOIL
    shade = gaussian_filter(random.normal(size=(HEIGHT, WIDTH)), 4)
    looks[(truth == FOREST) & (shade > np.quantile(shade, 0.995))] = WATER
    values = 0.7 * mapping.SPECTRA[looks] + 0.3 * mapping.SPECTRA[truth]
    values += random.normal(0, mapping.NOISE, values.shape)
    return truth, np.moveaxis(values.clip(1, None).astype(np.uint16), -1, 0)


def _write_labels(folder: Path, truth: NDArray[np.intp]) -> None:
    design, _ = read_design(folder / "sample")
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["unit", "reference"])
        writer.writerows([unit.id, CLASSES[truth[unit.row, unit.column]]] for unit in design.units)

    region = design.population.area / SQUARE_METRES_A_HECTARE
    hectares = {name: round(region * np.mean(truth == place), 1) for place, name in enumerate(CLASSES)}
    (folder / "truth.json").write_bytes(dump_json({"hectares": hectares}))


def demo(folder: Path) -> Iterator[list[str]]:
    require_extra("onnx", "This demo")
    truth, scene = _region()
    mapping.write_scene(folder / "scene.tif", scene)
    mapping.write_model(folder / "model.onnx")
    (folder / "jobs.toml").write_text(OPTIONS, encoding="utf-8")
    yield ["map", "--out", "map"]
    yield ["map-sample", "--out", "sample"]
    _write_labels(folder, truth)
    yield ["map-accuracy", "--out", "area"]
