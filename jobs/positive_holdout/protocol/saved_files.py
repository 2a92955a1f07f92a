"""Checks what saved predictions' tags and sidecars say, while the files still lie on the user's disk."""

from collections.abc import Sequence

from jobs.formats.imagery.grids import check_on_grid, stated_grid
from jobs.formats.snapshot import Record
from jobs.inference.pinning import checkpoint_name
from jobs.inference.saved.files import prediction_files
from jobs.inference.saved.rasters import read_raster
from jobs.inference.saved.side_facts import Advice, ClassMaps, check_side_facts
from jobs.inference.spec import Declared
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError, Problems


def check_saved_predictions(inputs: LocalInputs, protocol: Protocol, crops: Sequence[Record]) -> None:
    """At submission, for each folder of predictions that the protocol pins."""
    problems = Problems()
    for role, entry in protocol.models.items():
        if isinstance(entry, Declared):
            with problems.collect():
                check_saved_files(inputs, entry, crops, Advice(role, in_protocol=True))
    problems.raise_any()


def check_saved_files(inputs: LocalInputs, entry: Declared, crops: Sequence[Record], advice: Advice) -> None:
    folder = checkpoint_name(advice.role)
    files = prediction_files(inputs, folder, [crop.id for crop in crops])
    class_maps = ClassMaps(has_stated_nodata=entry.nodata is not None)
    for crop in crops:
        path = inputs.path(files[crop.id])
        where = inputs.where(files[crop.id])
        try:
            raster = read_raster(path, where, crop.size, entry.nodata, of_classes=entry.values == "classes")
        except InputError:
            continue  # its shard refuses the file, unless the crop is deferred and never scored
        check_side_facts(path, raster, entry.values, entry.nodata, advice)
        check_on_grid(stated_grid(path), crop.georeference, crop.size, where)
        if entry.values == "classes":
            class_maps.add(raster)
    class_maps.check(inputs.where(folder), advice)
