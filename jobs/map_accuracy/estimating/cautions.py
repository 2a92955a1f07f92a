"""What a reader of a map's accuracy and area must be told, the gravest first."""

from collections.abc import Iterator

import numpy as np

from jobs.formats.sample_design import SampleDesign
from jobs.map_accuracy.estimating import wordings
from jobs.map_accuracy.estimating.figures import Figures
from jobs.map_accuracy.labels.labelled import LabelledSample
from jobs.notes import Note

ENOUGH_TILES = 30


def _unseen_omissions(sample: LabelledSample, figures: Figures) -> Iterator[str]:
    """Each class of which one more find, where none was made, would outweigh the standard error."""
    population = sample.population
    labelled = np.array(sample.in_each_stratum(sample.labelled_areas > 0))
    weights = population.areas / population.areas.sum() / labelled
    weights[labelled == population.units] = 0
    for place, (name, of_class) in enumerate(figures.classes.items()):
        finds = np.array(sample.in_each_stratum(sample.area_where(sample.reference == place) > 0))
        heaviest = weights[finds == 0].max(initial=0)
        figure = of_class.area_share.figure
        if figure and figure.se is not None and heaviest > figure.se:
            yield name


def cautions_of(sample: LabelledSample, figures: Figures, design: SampleDesign | None) -> list[Note]:
    population = sample.population
    has_label, has_gap = sample.labelled_areas > 0, sample.unlabelled_areas > 0
    cautions = []
    if has_gap.any():
        wholly, partly = (~has_label).sum(), (has_label & has_gap).sum()
        cautions.append(wordings.UNLABELLED_UNITS(wholly=wholly, partly=partly, units=len(has_label)))

    counts = zip(population.strata, sample.in_each_stratum(has_label), population.units, strict=True)
    lone = [name for name, labelled, units in counts if labelled == 1 and units > 1]
    if lone:
        cautions.append(wordings.LONE_UNIT(strata=lone))
    if population.has_tiles and has_label.sum() < min(ENOUGH_TILES, population.units.sum()):
        cautions.append(wordings.FEW_TILES(tiles=has_label.sum(), enough=ENOUGH_TILES))
    cautions += sample.notes
    if unseen := list(_unseen_omissions(sample, figures)):
        cautions.append(wordings.NO_OMISSION_SEEN(classes=unseen))
    if design and design.no_data.pixels:
        cautions.append(wordings.NO_DATA(share=design.no_data_share))
    return cautions


def limitations_of(sample: LabelledSample, design: SampleDesign | None) -> list[Note]:
    limitations = [wordings.LABELS_ARE_TRUTH(), *sample.provenance]
    if design is None:
        limitations.append(wordings.DESIGN_IS_TRUSTED())
    if design is None or design.area_unit == "pixels":
        limitations.append(wordings.EQUAL_PIXELS())
    if design and design.unit == "tile":
        limitations.append(wordings.WHOLE_TILES_MISSED())
    return limitations
