"""How often the intervals of a holdout with a design hold the whole map's true figures.

    python -m benchmarks.design_coverage --draws 1000 --flood ../shared/data/flood

Each population is a map whose every tile is known, with two models of which the first made the map. Its tiles
are stratified by the map's share of the target, as `map-sample --tile --target` does, and drawn in equal
numbers. All are synthetic but `flood`, where the models are thresholds on the radar and on a water index.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio

from jobs.formats.sample_design import Cover, MapClass, SampleDesign, Stratum, Unit
from jobs.positive_holdout.design.figures import MapFigures
from jobs.positive_holdout.protocol.design import RegisteredDesign
from jobs.positive_holdout.scoring.class_figures import MEAN_IOU
from jobs.positive_holdout.scoring.counts import Counts
from jobs.positive_holdout.scoring.rates import IOU, PRECISION, RECALL, Confusion

SIDE = 32
PIXELS = SIDE**2
TILES = 5000
ROLES = ("map", "other")
RATES = {"recall": RECALL, "precision": PRECISION, "IoU": IOU}


@dataclass
class Population:
    cells: np.ndarray  # by model, tile, and then tp, fn, fp and tn
    side: int = SIDE
    size: int = 120  # of a sample
    drops_hard_tiles: bool = False  # the reviewers defer half of the tiles on which the map misses most


def of_models(target: np.ndarray, *models: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Each model is the share of each tile's target that it finds, and its false pixels."""
    target = np.rint(np.clip(target, 0, PIXELS))
    cells = []
    for found, false in models:
        hits = np.rint(found * target)
        alarms = np.rint(np.minimum(false, PIXELS - target))
        cells.append(np.column_stack([hits, target - hits, alarms, PIXELS - target - alarms]))
    return np.array(cells, int)


def synthetic() -> dict[str, Population]:
    rng = np.random.default_rng(0)

    def some(share: float) -> np.ndarray:
        return rng.random(TILES) < share

    def patches(share: float, spread: float = 0.6) -> np.ndarray:
        return some(share) * rng.lognormal(4, spread, TILES)

    def model(target: np.ndarray, omitted: float, invented: float) -> tuple[np.ndarray, np.ndarray]:
        found = rng.beta(18, 2, TILES) * ~some(omitted)
        return found, target * rng.beta(2, 25, TILES) + patches(invented)

    forest = some(0.6) * PIXELS * rng.beta(0.8, 0.8, TILES)
    common = of_models(forest, model(forest, 0.03, 0.05), model(forest, 0.02, 0.05))
    panels = patches(0.05)
    rare = of_models(panels, model(panels, 0.1, 0.005), model(panels, 0.02, 0.01))
    farms = patches(0.15, spread=1.4)
    skewed = of_models(farms, model(farms, 0.05, 0.01), model(farms, 0.05, 0.01))
    near_one = of_models(forest, *[(1 - some(0.02) * rng.random(TILES), patches(0.01)) for _ in ROLES])
    found, false = model(forest, 0.0, 0.02)
    twins = of_models(forest, (found, false), (found * ~some(0.02), false))
    return {
        "a common class": Population(common),
        "a common class, 24 tiles": Population(common, size=24),
        "a rare class with omissions": Population(rare),
        "a few large patches": Population(skewed),
        "rates near 1": Population(near_one),
        "models that differ on 2% of tiles": Population(twins),
        "hard tiles deferred": Population(common, drops_hard_tiles=True),
    }


def flood(folder: Path, side: int = 16) -> Population:
    def read(name: str) -> np.ndarray:
        with rasterio.open(next((folder / name).glob("*.tif"))) as raster:
            return raster.read()

    [labels] = read("labels")
    optical = read("optical")
    cells = []
    for marked in (read("radar")[1] < -21, optical[2] > optical[7]):
        kinds = [(labels == truth) & (marked == said) for truth, said in ((1, 1), (1, 0), (0, 1), (0, 0))]
        tiled = np.array(kinds).reshape(4, -1, side, labels.shape[1] // side, side)
        cells.append(tiled.sum(axis=(2, 4)).reshape(4, -1).T)
    cells = np.array(cells)
    return Population(cells[:, cells[0].sum(axis=1) > 0], side)


def counts_of(tp: int, fn: int, fp: int, tn: int) -> Counts:
    values = tp, fn, fp, tn, tp + fn, fp + tn, 0, 0
    return Counts(**dict(zip(Counts.model_fields, values, strict=True)))


def cover_of(cells: np.ndarray) -> dict[str, object]:
    """Of some tiles, as the map shows them."""
    marked = int(cells[..., [0, 2]].sum())
    pixels = int(cells.sum())
    classes = {"target": marked, "rest": pixels - marked}
    by_class = {name: Cover(pixels=count, area=count) for name, count in classes.items() if count}
    return {"pixels": pixels, "area": pixels, "map": by_class}


def draw(population: Population, rng: np.random.Generator) -> MapFigures:
    of_map = population.cells[0]
    shares = (of_map[:, 0] + of_map[:, 2]) / of_map.sum(axis=1)
    stratum_of = np.searchsorted([0, 0.1, 0.5], shares)
    keys = np.unique(stratum_of)
    strata = {}
    units = []
    for key in keys:
        members = np.flatnonzero(stratum_of == key)
        drawn = rng.choice(members, min(len(members), population.size // len(keys)), replace=False)
        strata[str(key)] = Stratum(units=len(members), drawn=len(drawn), **cover_of(of_map[members]))
        units += [
            Unit.model_construct(id=str(tile), stratum=str(key), **cover_of(of_map[tile])) for tile in drawn
        ]

    classes = {name: MapClass(value=0, **dict(cover)) for name, cover in cover_of(of_map)["map"].items()}
    sample = SampleDesign.model_construct(
        unit_side=population.side, area_unit="pixels", classes=classes, strata=strata, units=units
    )
    crops = {unit.id: unit.id for unit in units}
    names = {name: name for name in classes}
    design = RegisteredDesign.model_construct(scale=1, map_classes=names, crops=crops, sample=sample)

    scored = [int(tile) for tile in crops]
    if population.drops_hard_tiles:
        scored = [tile for tile in scored if of_map[tile, 1] < 60 or rng.random() < 0.5]
    counts = {}
    for role, cells in zip(ROLES, population.cells, strict=True):
        rows = {str(tile): cells[tile].tolist() for tile in scored}
        counts[role] = {
            "target": {tile: counts_of(*row) for tile, row in rows.items()},
            "rest": {tile: counts_of(*row[::-1]) for tile, row in rows.items()},
        }
    return MapFigures(design, counts, mappers=ROLES[:1])


def limits_and_truths(population: Population, figures: MapFigures) -> Iterator[tuple[str, tuple, float]]:
    first, second = (Confusion(*cells.sum(axis=0).tolist()) for cells in population.cells)
    truths: dict[str, tuple[tuple, Callable]] = {
        label: ((rate.name, "target"), rate.of) for label, rate in RATES.items()
    }
    truths["mean IoU"] = (MEAN_IOU, None), lambda cells: (IOU.of(cells) + IOU.of(Confusion(*cells[::-1]))) / 2
    for label, (name, truth) in truths.items():
        yield label, figures.interval("map", name).ci, truth(first)
        yield f"{label} change", figures.change("other", name).ci, truth(second) - truth(first)

    area = figures.areas["target"]
    true_area = first.tp + first.fn
    yield "area", tuple(limit / true_area for limit in area.figure.ci), 1
    if population.drops_hard_tiles:
        yield "recall bounds", figures.bounds("map", (RECALL.name, "target")), RECALL.of(first)
        yield "area bounds", tuple(limit / true_area for limit in area.bounds), 1


def measure(population: Population, draws: int) -> dict[str, tuple[float, float]]:
    """By figure: the share of draws whose interval holds the truth, and the intervals' median width."""
    rng = np.random.default_rng(1)
    outcomes = defaultdict(list)
    for _ in range(draws):
        for label, limits, truth in limits_and_truths(population, draw(population, rng)):
            low, high = limits or (np.nan, np.nan)
            outcomes[label].append((low - 1e-12 <= truth <= high + 1e-12, high - low))
    results = {}
    for label, pairs in outcomes.items():
        holds, widths = zip(*pairs, strict=True)
        results[label] = float(np.mean(holds)), float(np.nanmedian(widths))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--flood", type=Path, help="a Sen1Floods11 chip, in labels/, optical/ and radar/")
    options = parser.parse_args()
    populations = synthetic()
    if options.flood:
        populations["flood"] = flood(options.flood)

    print("Coverage in percent, and in brackets the median width in points. An area's is in percent of it.")
    for name, population in populations.items():
        results = measure(population, options.draws).items()
        cells = [f"{label} {100 * share:.1f} ({100 * width:.1f})" for label, (share, width) in results]
        print(f"{name}: {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
