"""The checks that a map rests on. The plan makes them, so a verifier does too."""

from collections.abc import Sequence

from jobs.formats.bands import band_count
from jobs.inference.assumptions import doubt_of_logits
from jobs.inference.pinning import checkpoint_name
from jobs.mapping.classifying import Classified
from jobs.mapping.registered import Settings, read_protocol
from jobs.mapping.spec import PROTOCOL, RASTER, Parameters
from jobs.notes.numbers import counted
from jobs.runtime import Inputs
from services.digests import digest_json
from services.errors import InputError, MismatchError


def check_parameters(inputs: Inputs, parameters: Parameters) -> Settings | None:
    """Returns the protocol, if the run has one."""
    frozen = parameters.frozen
    _check_bands(inputs, parameters)
    _check_model_files(inputs, parameters)
    if tuple(frozen.classes.values()) != frozen.model.mask_values:
        raise MismatchError("run.json: the classes are not those of the model.")
    if not inputs.has(PROTOCOL):
        return None

    protocol = read_protocol(inputs)
    registered = protocol.freeze(parameters.role, frozen.window)
    if registered.model_dump() != frozen.model_dump():
        raise MismatchError(f"{PROTOCOL}: gives {parameters.role} other settings than the run has.")
    return protocol


def _check_bands(inputs: Inputs, parameters: Parameters) -> None:
    bands = parameters.raster.bands
    wanted = parameters.frozen.model.kept_bands
    if band_count(bands) == wanted:
        return
    read_as = bands.summary if bands else "8-bit RGB"
    found = f"{inputs.where(RASTER)}: is read as {read_as}"
    if wanted is None:
        raise InputError(f"{found}, and the model takes 8-bit RGB. Name three bands, as in --bands 1,2,3.")
    raise InputError(
        f"{found}, and the model takes {counted(wanted, 'kept band')}. Name them with --keep-bands."
    )


def _check_model_files(inputs: Inputs, parameters: Parameters) -> None:
    model = parameters.frozen.model
    name = checkpoint_name(parameters.role)
    pins = {name: model.checkpoint}
    if files := model.reading.files:
        if digest_json(dict(files)) != model.checkpoint:
            raise MismatchError(f"{name}: its list of files does not have the hash that is pinned.")
        pins = {f"{name}/{file}": digest for file, digest in files.items()}
    for file, pinned in pins.items():
        found = inputs.digest(file)
        if found != pinned:
            raise MismatchError(f"{inputs.where(file)}: its SHA-256 is {found}, but {pinned} is pinned.")


def check_logits(parameters: Parameters, results: Sequence[Classified]) -> None:
    """Probabilities that are read as logits would mark every pixel."""
    if not parameters.frozen.assumes_logits or not all(result.bounded for result in results):
        return
    flag = parameters.frozen.model.output_flag
    fix = (
        f"Give {flag} probabilities, or {flag} logits if they are logits. "
        "With a protocol, give that to `register`."
    )
    raise doubt_of_logits(checkpoint_name(parameters.role), fix)
