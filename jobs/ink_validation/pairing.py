"""Scores a bundle's prediction again tile by tile, so that `compare` can pair it with another's."""

from jobs.ink_validation.inputs.ground_truth import TRUTH
from jobs.ink_validation.scoring.estimands import TITLES
from jobs.paper.opening import OpenBundle
from jobs.paper.pairable import Pairable
from jobs.paper.replaying import replay


def pairable_of(bundle: OpenBundle) -> Pairable:
    replayed = replay(bundle)
    ground = replayed.results[TRUTH.name][0]
    items = {
        "They scored other pixels, or against other labels.": ground.truth,
        "They have other tiles.": ground.tiling,
    }
    of_prediction = {title: replayed.estimands[f"0 {metric}"] for metric, title in TITLES.items()}
    return Pairable(items, replayed.design, replayed.settings, {"": of_prediction})
