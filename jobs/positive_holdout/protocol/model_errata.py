"""Whether a run's models meet a fault of release 0.1.0. The verifier's errata name these functions."""

from collections.abc import Iterator

from jobs.inference.pinning import checkpoint_name
from jobs.inference.saved.files import raster_names
from jobs.inference.saved.rasters import Raster, read_raster
from jobs.inference.saved.scales import Levels, find_low_values
from jobs.inference.spec import Declared
from jobs.positive_holdout.freeze.cohort import protocol_among
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Run


def assumes_logits(run: Run) -> bool:
    return bool(protocol_among(run.inputs).roles_assumed_to_give_logits)


def has_nodata_in_predictions(run: Run) -> bool:
    protocol = protocol_among(run.inputs)
    for role, entry in protocol.models.items():
        if isinstance(entry, Declared):
            for raster in _rasters(run, protocol, role, entry):
                if raster.missing(entry.values).any():
                    return True
    return False


def has_predictions_on_another_scale(run: Run) -> bool:
    protocol = protocol_among(run.inputs)
    for role, entry in protocol.models.items():
        if isinstance(entry, Declared) and entry.values == "probabilities":
            levels = [Levels.of(raster) for raster in _rasters(run, protocol, role, entry)]
            if find_low_values(levels, protocol.threshold):
                return True
    return False


def _rasters(run: Run, protocol: Protocol, role: str, entry: Declared) -> Iterator[Raster]:
    for name in raster_names(run.inputs, checkpoint_name(role)):
        yield read_raster(run.inputs.path(name), name, protocol.crop_size, entry.nodata)
