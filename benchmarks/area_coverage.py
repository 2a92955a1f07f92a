"""How often the 95% intervals of `map-accuracy` hold the truth, beside estimate ± 1.96 standard errors.

    python -m benchmarks.area_coverage [--real MAP.tif LABELS.tif] [--draws N] [--only TEXT]

Each population is a map whose truth is known everywhere. The class of interest has the value 1. The strata,
the allocation, the draw and the estimates are the jobs' own, with the files in between left out.
"Variance" is that of the estimated area over the draws, against the exact variance of the mean of a simple
random sample of as many pixels or tiles.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import gaussian_filter, maximum_filter

from jobs.formats.imagery.rasters import georeference_of
from jobs.inference.windows import Box
from jobs.map_accuracy.estimating.figures import estimate
from jobs.map_accuracy.ground_areas import PixelAreas
from jobs.map_accuracy.labels.labelled import LabelledSample, Part, Population
from jobs.map_accuracy.sampling.allocation import allocate
from jobs.map_accuracy.sampling.cells import Cell
from jobs.map_accuracy.sampling.drawing import draw_numbers
from jobs.map_accuracy.sampling.spec import Frame, Sizes
from jobs.map_accuracy.sampling.strata import strata_of

SIDE = 1024  # of a synthetic map
FIGURES = "area_share", "users_accuracy", "producers_accuracy"


@dataclass(frozen=True)
class Known:
    """A map and its truth, each with the classes 0 and 1."""

    mapped: np.ndarray
    truth: np.ndarray
    areas: np.ndarray  # of each pixel. Zero where either has no data

    def true_figures(self) -> dict[str, float]:
        hit = (self.areas * self.mapped * self.truth).sum()
        shown, real = (self.areas * self.mapped).sum(), (self.areas * self.truth).sum()
        return dict(zip(FIGURES, (real / self.areas.sum(), hit / shown, hit / real), strict=True))


@dataclass(frozen=True)
class Study:
    name: str
    known: Known
    size: int
    tile: int = 1
    target: int | None = None
    buffer: int = 0
    least: int = 2


def read_known(map_path: Path, labels_path: Path) -> Known:
    with rasterio.open(map_path) as first, rasterio.open(labels_path) as second:
        mapped, truth = first.read(1), second.read(1)
        size = first.width, first.height
        areas = PixelAreas(georeference_of(first, None), size).of(Box(0, 0, *size))
    has_both = np.isin(mapped, (0, 1)) & np.isin(truth, (0, 1))
    return Known(mapped == 1, truth == 1, areas * has_both)


def real_studies(known: Known) -> Iterator[Study]:
    yield Study("Real, 100 pixels", known, 100)
    yield Study("Real, 500 pixels", known, 500)
    yield Study("Real, 40 tiles of 32², by majority", known, 40, tile=32)
    yield Study("Real, 40 tiles of 32², by share", known, 40, tile=32, target=1)
    yield Study("Real, 100 tiles of 16², by share", known, 100, tile=16, target=1)


def synthetic_studies() -> Iterator[Study]:
    random = np.random.default_rng(0)
    ones = np.ones((SIDE, SIDE))

    def blobs(width: float, share: float) -> np.ndarray:
        field = gaussian_filter(random.normal(size=ones.shape), width)
        return field > np.quantile(field, 1 - share)

    def scattered(share: float) -> np.ndarray:
        return random.random(ones.shape) < share

    rare = blobs(3, 0.005)
    for missed in (0.0005, 0.002, 0.01):
        known = Known(rare, (rare & ~scattered(0.1)) | scattered(missed), ones)
        yield Study(f"0.5% mapped, {missed:.2%} missed, 500 pixels", known, 500, least=100)
    rims = Known(rare, maximum_filter(rare, 3) | scattered(0.0005), ones)
    yield Study("0.5% mapped, rims missed, 500 pixels, a buffer", rims, 500, target=1, buffer=2, least=100)
    common = blobs(10, 0.4)
    yield Study("40% mapped, 99% right, 100 pixels", Known(common, common ^ scattered(0.01), ones), 100)

    small_things = Known(rare, (rare & ~blobs(20, 0.1)) | blobs(3, 0.001), ones)
    yield Study("0.5% mapped, objects missed, 60 tiles of 32²", small_things, 60, tile=32, target=1, least=10)
    lakes = Known(common, maximum_filter(common, 2) | blobs(40, 0.02), ones)
    yield Study("40% mapped, whole tiles missed, 60 tiles of 32²", lakes, 60, tile=32, target=1)


def unit_matrices(study: Study) -> np.ndarray:
    """For each unit, row after row: its area by the map's class and by the true one."""
    known, side = study.known, study.tile
    height, width = known.areas.shape
    matrices = np.zeros((height // side * (width // side), 2, 2))
    for shown, real in np.ndindex(2, 2):
        areas = known.areas * (known.mapped == shown) * (known.truth == real)
        matrices[:, shown, real] = areas.reshape(height // side, side, -1, side).sum(axis=(1, 3)).ravel()
    return matrices


def members_of_strata(study: Study) -> dict[str, np.ndarray]:
    known = study.known
    size = known.areas.shape[::-1]
    nothing = {"georeference": None, "pieces": [], "strata_pieces": [], "region": {}, "nodata": []}
    frame = Frame(size=size, unit_side=study.tile, target=study.target, buffer=study.buffer, **nothing)
    near = maximum_filter(known.mapped, 2 * study.buffer + 1) if study.buffer else None
    cell = Cell(Box(0, 0, *size), known.mapped.astype(np.uint8), known.areas > 0, None, near, None, 0)
    return {key: np.flatnonzero(units) for key, units in strata_of(cell, frame)}


def samples(study: Study, matrices: np.ndarray, draws: int) -> Iterator[LabelledSample]:
    members = members_of_strata(study)
    units = {key: len(each) for key, each in members.items()}
    sizes = Sizes(allocation="proportional", total=study.size, least=study.least, given={}, expected={})
    drawn = allocate(sizes, units)
    mapped = np.array([matrices[each].sum(axis=(0, 2)) for each in members.values()])
    counts = np.array(list(units.values()), float)
    population = Population(list(units), counts, mapped.sum(axis=1), mapped > 0, mapped, None, study.tile > 1)
    strata = np.repeat(np.arange(len(units)), list(drawn.values()))
    for seed in range(draws):
        chosen = [members[key][draw_numbers(seed, key, units[key], drawn[key])] for key in units]
        found = matrices[np.concatenate(chosen)]
        parts = [Part(*place, found[tuple(place)]) for place in np.argwhere(found).tolist()]
        yield LabelledSample(["other", "target"], population, strata, parts)


def simple_random_variance(matrices: np.ndarray, size: int) -> float:
    areas, real = matrices.sum(axis=(1, 2)), matrices[:, :, 1].sum(axis=1)
    real = real[areas > 0]
    return (1 - size / len(real)) / size * real.var(ddof=1) * (len(real) / areas.sum()) ** 2


def measure(study: Study, draws: int) -> str:
    """A figure that a sample leaves undefined counts as a miss."""
    truths = study.known.true_figures()
    matrices = unit_matrices(study)
    held = dict.fromkeys(FIGURES, 0)
    held_by_usual = dict.fromkeys(FIGURES, 0)
    areas = []
    for sample in samples(study, matrices, draws):
        of_class = estimate(sample, 0.95).classes["target"]
        areas.append(of_class.area_share.figure)
        for name, truth in truths.items():
            if figure := getattr(of_class, name).figure:
                held[name] += figure.ci[0] <= truth <= figure.ci[1]
                held_by_usual[name] += abs(figure.estimate - truth) <= 1.96 * figure.se

    estimates = np.array([figure.estimate for figure in areas])
    width = np.mean([figure.ci[1] - figure.ci[0] for figure in areas]) / (2 * 1.96 * estimates.std())
    variance = estimates.var() / simple_random_variance(matrices, study.size)
    cells = [f"{held[name] / draws:.1%} ({held_by_usual[name] / draws:.1%})" for name in FIGURES]
    bias = estimates.mean() / truths["area_share"] - 1
    return " | ".join(["", study.name, *cells, f"{width:.2f}", f"{variance:.3f}", f"{bias:+.1%}", ""]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", nargs=2, type=Path, metavar=("MAP", "LABELS"))
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--only", default="")
    options = parser.parse_args()

    studies = [*(real_studies(read_known(*options.real)) if options.real else ()), *synthetic_studies()]
    print("Coverage, with that of ± 1.96 SE in brackets. Width is against ± 1.96 true standard deviations.")
    print("| Population | Area | User's | Producer's | Width | Variance | Bias |")
    for study in studies:
        if options.only in study.name:
            print(measure(study, options.draws), flush=True)


if __name__ == "__main__":
    main()
