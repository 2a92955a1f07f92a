"""Whether a run meets a fault of release 0.1.0. `jobs.evidence.methods.ink` lists the faults.

Each function is asked only after a bundle has failed to recompute.
"""

from jobs.formats.maps import strips
from jobs.ink_validation.inputs.advice import take_census
from jobs.ink_validation.inputs.drawn import Mask
from jobs.ink_validation.inputs.scales import fits_smaller_scale, has_other_scaling, possible_top
from jobs.ink_validation.inputs.sources import Source, open_source
from jobs.ink_validation.spec import FULL_SCALE, LABELS, PREDICTION, VALIDATION_MASK, Parameters
from jobs.runtime import Run


def _parameters(run: Run) -> Parameters:
    return Parameters.model_validate(run.spec.parameters)


def _source(run: Run, name: str) -> Source:
    shape = _parameters(run).shapes[name]
    return Source(name=name, sha256=run.inputs.digest(name), shape=shape, is_surveyed=True)


def scored_nodata(run: Run) -> bool:
    for name in _parameters(run).shapes:
        with open_source(_source(run, name), run.blobs) as opened:
            if not opened.has_nodata:
                continue
            for top, bottom in strips(0, opened.height, opened.width):
                if opened.missing(top, bottom).any():
                    return True
    return False


def cropped_unequal_maps(run: Run) -> bool:
    shapes = _parameters(run).shapes
    return len(set(shapes.values())) > 1


def assumed_alignment(run: Run) -> bool:
    return _parameters(run).align is None


def shrank_the_prediction(run: Run) -> bool:
    with open_source(_source(run, PREDICTION), run.blobs) as opened:
        peak = take_census(opened).peak
    scale = opened.dtype.name
    has_other_scale = fits_smaller_scale(scale, peak) or possible_top(scale, peak) is not None
    return _parameters(run).prediction_scale == "auto" and has_other_scale


def ignored_scale_tags(run: Run) -> bool:
    for name in _parameters(run).scored:
        with open_source(_source(run, name), run.blobs) as opened:
            if has_other_scaling(opened, FULL_SCALE.get(opened.dtype.name, 1)):
                return True
    return False


def thresholded_classes(run: Run) -> bool:
    full = FULL_SCALE.get(_parameters(run).label_scale)
    with open_source(_source(run, LABELS), run.blobs) as opened:
        census = take_census(opened)
    return census.holds_classes and census.peak == full


def scored_mask_noise(run: Run) -> bool:
    with open_source(_source(run, VALIDATION_MASK), run.blobs) as opened:
        mask = Mask(opened, _parameters(run).mask_rule, None)
        for top, bottom in strips(0, opened.height, opened.width):
            mask.read(top, bottom)
    return mask.is_speckled
