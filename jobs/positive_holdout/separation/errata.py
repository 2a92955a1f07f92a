"""Whether a run has a leak that release 0.1.0 missed. The verifier's errata name these functions."""

from itertools import chain

from jobs.positive_holdout.freeze.study import read_study
from jobs.positive_holdout.separation.leakage import WHOLE_NUMBER_AS_DECIMAL
from jobs.positive_holdout.spec import FreezeParameters
from jobs.runtime import Run


def was_cut_from_a_crop(run: Run) -> bool:
    """Whether a reference was cut from a held-out crop's own file, or a crop from a reference's."""
    parameters = FreezeParameters.model_validate(run.spec.parameters)
    study = read_study(run.inputs, parameters.references)
    own_files = {crop.image_sha256 for crop in study.selected if crop.imported_from}
    sources = {crop.imported_from.sha256 for crop in study.selected if crop.imported_from}

    for reference in study.references:
        for record in reference.stream():
            if record.imported_from is None:
                continue
            if record.imported_from.sha256 in own_files or record.image_sha256 in sources:
                return True
    return False


def names_a_place_by_a_decimal(run: Run) -> bool:
    """Whether a crop or a reference has a group or a building such as `7.0`."""
    parameters = FreezeParameters.model_validate(run.spec.parameters)
    study = read_study(run.inputs, parameters.references)
    of_references = [reference.stream() for reference in study.references]
    for record in chain(study.selected, *of_references):
        for name in (record.spatial_group, *record.building_ids):
            if WHOLE_NUMBER_AS_DECIMAL.fullmatch(name.strip()):
                return True
    return False
