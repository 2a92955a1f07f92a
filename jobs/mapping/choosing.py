"""Settles a map's model at submission: from a registered protocol, or from the flags that `register` has."""

from collections.abc import Mapping
from pathlib import Path

from jobs.formats.bands import KeptBands
from jobs.formats.documents import validate
from jobs.formats.imagery.alone import open_alone
from jobs.formats.imagery.conversion import PixelRules
from jobs.inference.channels import usual_output_channel
from jobs.inference.flags import ModelFlags
from jobs.inference.locating import main_file_of
from jobs.inference.pinning import pin_file
from jobs.inference.predictor import open_predictor
from jobs.inference.windows import Window
from jobs.mapping.registered import Settings
from jobs.mapping.spec import FrozenModel
from jobs.notes.numbers import counted
from jobs.runtime import NamedPath
from jobs.runtime.inputs import LocalInputs
from services.blobs import ScratchBlobs
from services.errors import InputError
from services.extras import are_installed
from services.scratch import scratch_folder

USUAL_WINDOW = Window(size=512, stride=512)
USUAL_THRESHOLD = 0.5


def choose_window(usual: Window | None, size: int | None, stride: int | None) -> Window:
    """A size with no stride gives windows side by side, as at `register`."""
    if size is None:
        if usual is None:
            raise InputError("The protocol's crops are not square, and it has no window. Give --window.")
        size = usual.size
        stride = usual.stride if stride is None else stride
    setting = {"size": size, "stride": size if stride is None else stride}
    return validate(setting, Window, f"--window {size}")


def registered_rules(path: Path, rules: PixelRules, bands: KeptBands | None) -> PixelRules:
    """Where no flag says otherwise, the raster gives the bands that the protocol's crops kept."""
    is_chosen = rules.keep or rules.bands or rules.value_range
    if bands is None or is_chosen:
        return rules
    with open_alone(path, str(path)) as dataset:
        if dataset.count != bands.of:
            raise InputError(
                f"has {counted(dataset.count, 'band')}, and the protocol's crops keep {bands.summary}. "
                "Name the same bands of this raster with --keep-bands."
            )
    return PixelRules(nodata=rules.nodata, keep=bands.kept)


def freeze_from_flags(
    inputs: LocalInputs,
    named: NamedPath,
    flags: ModelFlags,
    stated: Mapping[str, object],
    bands: KeptBands | None,
    window: Window,
) -> FrozenModel:
    """`stated` has the other flags that were given, by their keys in a protocol."""
    if main_file_of(named.path).is_dir():
        raise InputError(f"{named.path}: holds no model. Saved predictions cannot make a map.")
    role = named.name
    pinned = pin_file(inputs, named, flags, bands)
    keys = {
        "schema_version": "2.0",
        "checkpoint_sha256": {role: pinned.sha256},
        "models": {role: pinned.entry} if pinned.entry else {},
        "threshold": USUAL_THRESHOLD,
        "bands": bands,
        **stated,
    }
    frozen = validate(keys, Settings, "The flags").freeze(role, window)
    return _with_output_channel(inputs, frozen, str(pinned.path))


def _with_output_channel(inputs: LocalInputs, frozen: FrozenModel, where: str) -> FrozenModel:
    """Of two channels the second is the target. Only loading the model tells how many it has."""
    model = frozen.model
    entry = model.description
    is_settled = entry is None or entry.output_channel is not None or model.class_values
    if is_settled or not are_installed(model.backend.modules):
        return frozen
    assert entry

    with scratch_folder("model") as scratch:
        blobs = ScratchBlobs(scratch, inputs.paths_by_digest())
        channels = open_predictor(model, "cpu", blobs, where).channels
    entry = entry.model_copy(update={"output_channel": usual_output_channel(model, channels)})
    model = model.model_copy(update={"description": entry})
    return frozen.model_copy(update={"model": model})
