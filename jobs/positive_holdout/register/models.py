"""Pins the models that a user names, writes their entries for the protocol, and tries each one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from jobs.formats.bands import KeptBands
from jobs.formats.documents import validate
from jobs.formats.snapshot import Record
from jobs.inference.channels import check_channels, usual_output_channel
from jobs.inference.flags import ModelFlags
from jobs.inference.locating import main_file_of
from jobs.inference.model import Model
from jobs.inference.pinning import Pinned, checkpoint_name, pin_file
from jobs.inference.predictor import open_predictor
from jobs.inference.saved.coco_file import read_coco_file
from jobs.inference.saved.coco_stage import SavedCoco, paint_image
from jobs.inference.saved.files import folder_digest, prediction_files, raster_names
from jobs.inference.saved.rasters import TARGET_VALUES, Raster, read_raster
from jobs.inference.saved.recognising import recognise_values
from jobs.inference.saved.side_facts import Advice, check_side_facts
from jobs.inference.saved.stage import SavedFolder, read_declared
from jobs.inference.spec import SAVED, Declared, NoData
from jobs.positive_holdout.protocol.models import check_checkpoints
from jobs.positive_holdout.protocol.predicting import source_of
from jobs.positive_holdout.protocol.saved_files import check_saved_files
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.register.coco import CocoFlags, describe_coco, is_coco
from jobs.runtime import NamedPath
from jobs.runtime.inputs import LocalInputs
from services.blobs import ScratchBlobs
from services.errors import InputError, Problems
from services.extras import are_installed
from services.scratch import scratch_folder


@dataclass(frozen=True)
class Holdout:
    """What a model, or a folder of predictions, must fit."""

    crops: Sequence[Record]
    threshold: float
    classes: Mapping[str, int] | None = None
    bands: KeptBands | None = None


def pin_models(
    inputs: LocalInputs, models: Sequence[NamedPath], holdout: Holdout, flags: ModelFlags
) -> dict[str, Pinned]:
    problems = Problems()
    pinned = {}
    for model in models:
        with problems.collect():
            if main_file_of(model.path).is_dir():
                pinned[model.name] = _pin_predictions(inputs, model, holdout, flags)
            elif is_coco(model.path):
                pinned[model.name] = _pin_coco(inputs, model, holdout, flags)
            else:
                pinned[model.name] = pin_file(inputs, model, flags, holdout.bands)
    problems.raise_any()
    return pinned


def _pin_coco(inputs: LocalInputs, model: NamedPath, holdout: Holdout, flags: ModelFlags) -> Pinned:
    name = checkpoint_name(model.name)
    inputs.add_file(name, model.path)
    file = read_coco_file(inputs, name)
    own_flags = CocoFlags.model_validate(flags.settings_for(model.name, CocoFlags))
    entry = describe_coco(file, str(model.path), own_flags, holdout.crops, holdout.classes)
    return Pinned(model.path, inputs.digest(name), entry)


def _pin_predictions(inputs: LocalInputs, model: NamedPath, holdout: Holdout, flags: ModelFlags) -> Pinned:
    role = model.name
    folder = checkpoint_name(role)
    inputs.add_folder(folder, model.path)
    if not raster_names(inputs, folder):
        raise InputError(
            f"{model.path}: holds neither model.safetensors nor predictions as PNG, TIFF or NPY."
        )
    files = prediction_files(inputs, folder, [crop.id for crop in holdout.crops])

    settings = flags.settings_for(role, Declared)
    if holdout.classes:
        settings.setdefault("values", "classes")
    # Until the values are known, any meaning will do to check the other keys.
    keys = {"format": SAVED, "values": "probabilities", **settings}
    entry = validate(keys, Declared, f"--model {role}")
    stated = entry.values if "values" in settings else None
    for crop in holdout.crops:
        name = files[crop.id]
        raster = read_raster(inputs.path(name), inputs.where(name), crop.size, entry.nodata)
        check_side_facts(inputs.location(name), raster, stated, entry.nodata, Advice(role))

    if stated is None:
        rasters = _rasters(inputs, files, holdout.crops, entry.nodata)
        is_shared = len(flags.by_role) > 1 and "nodata" not in flags.by_role[role]
        shared_nodata = entry.nodata if is_shared else None
        values = recognise_values(rasters, holdout.threshold, str(model.path), role, shared_nodata)
        entry = entry.model_copy(update={"values": values})
    elif entry.nodata is not None and entry.nodata == TARGET_VALUES.get(entry.values):
        raise InputError(f"--model {role}: {entry.nodata:g} cannot be both the target and no data.")

    # Now that the values are known, ask all that a submission will.
    check_saved_files(inputs, entry, holdout.crops, Advice(role))
    return Pinned(model.path, folder_digest(inputs, files), entry)


def _rasters(
    inputs: LocalInputs, files: Mapping[str, str], crops: Iterable[Record], nodata: NoData
) -> Iterator[Raster]:
    for crop in crops:
        name = files[crop.id]
        yield read_raster(inputs.path(name), inputs.where(name), crop.size, nodata)


@dataclass
class Trial:
    """What loading the models showed."""

    untried_roles: list[str] = field(default_factory=list)  # this machine has no library for them
    output_channels: dict[str, int] = field(default_factory=dict)  # by role, where no flag named one

    def completed(self, models: Mapping[str, Pinned]) -> dict[str, Pinned]:
        """The models, with each target's channel in its entry."""
        completed = dict(models)
        for role, channel in self.output_channels.items():
            entry = models[role].entry
            assert entry, "no channel is chosen for a checkpoint that describes itself"
            with_channel = entry.model_copy(update={"output_channel": channel})
            completed[role] = replace(models[role], entry=with_channel)
        return completed


def try_models(inputs: LocalInputs, protocol: Protocol) -> Trial:
    """Loads each model, so that no protocol is registered that cannot run. No model sees a crop."""
    check_checkpoints(inputs, protocol)
    files = {taken.sha256: inputs.location(name) for name, taken in inputs.taken.items()}
    problems = Problems()
    trial = Trial()
    with scratch_folder("register") as scratch:
        blobs = ScratchBlobs(scratch, files)
        for role in protocol.roles:
            source = source_of(inputs, protocol, role, protocol.selected_ids)
            where = inputs.where(_main_name(protocol, role))
            with problems.collect():
                if isinstance(source, SavedFolder):
                    _try_folder(source, inputs, blobs, where)
                elif isinstance(source, SavedCoco):
                    _try_coco(source, blobs, where)
                elif are_installed(source.model.backend.modules):
                    trial.output_channels |= _try_network(role, source.model, blobs, where)
                else:
                    trial.untried_roles.append(role)
    problems.raise_any()
    return trial


def _main_name(protocol: Protocol, role: str) -> str:
    """The input that messages call the model by."""
    main_file = getattr(protocol.models.get(role), "main_file", None)
    return f"{checkpoint_name(role)}/{main_file}" if main_file else checkpoint_name(role)


def _try_network(role: str, model: Model, blobs: ScratchBlobs, where: str) -> dict[str, int]:
    """Returns the role's output channel, if the protocol has yet to record it."""
    channels = open_predictor(model, "cpu", blobs, where).channels
    usual = usual_output_channel(model, channels)
    if usual is not None:
        return {role: usual}
    check_channels(model, channels, where)
    return {}


def _try_coco(saved: SavedCoco, blobs: ScratchBlobs, where: str) -> None:
    for shard in saved.shards:
        with_users_path = shard.model_copy(update={"name": where})
        paint_image(with_users_path, blobs)


def _try_folder(folder: SavedFolder, inputs: LocalInputs, blobs: ScratchBlobs, where: str) -> None:
    results = []
    for shard in folder.shards:
        with_users_path = shard.model_copy(update={"name": inputs.where(shard.name)})
        results.append(read_declared(with_users_path, blobs))
    folder.check(results, where)
