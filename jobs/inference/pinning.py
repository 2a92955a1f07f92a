"""Makes a model's files inputs of a run, and writes the entry that pins them in a protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jobs.formats.bands import KeptBands
from jobs.formats.documents import validate
from jobs.inference.backends import backend_for_file, backend_named
from jobs.inference.flags import ModelFlags
from jobs.inference.interface import Offer
from jobs.inference.locating import function_in, locate_files, main_file_of
from jobs.inference.normalisation import check_flags
from jobs.inference.spec import TORCH, Description, Entry
from jobs.inference.trust import require_trust
from jobs.runtime import NamedPath
from jobs.runtime.inputs import LocalInputs
from services.digests import digest_json
from services.errors import InputError


def checkpoint_name(role: str) -> str:
    """A model's name among the run's inputs."""
    return f"models/{role}"


def checksum_name(role: str) -> str:
    return f"model-checksums/{role}"


@dataclass(frozen=True)
class Pinned:
    path: Path
    sha256: str
    entry: Entry | None  # None for a checkpoint that describes itself


def pin_file(inputs: LocalInputs, model: NamedPath, flags: ModelFlags, bands: KeptBands | None) -> Pinned:
    role = model.name
    file = main_file_of(model.path)
    if not file.is_file():
        fault = "not a regular file" if file.exists() else "no such file"
        raise InputError(f"{file}: {fault}.")
    backend = backend_for_file(file)
    require_trust(backend, flags.trusted, str(file))

    settings = flags.settings_for(role, backend.description)
    check_flags(settings, bands, role)
    offer = Offer(model.path, file, settings, flags.by_role[role], flags.extra_files.get(role, ()))
    if offer.extra_files and "function" not in backend.description.model_fields:
        raise InputError(f"--model-file {offer.extra_files[0]}: is for a function, and {file} is none.")
    keys = backend.describe(offer)
    digest, file_keys = _pin_its_files(inputs, role, file, backend.files_of(offer))
    if keys is None:
        return Pinned(file, digest, None)

    keys |= file_keys
    if "format" in backend.description.model_fields:
        keys["format"] = backend.name
    if settings.get("output") == "logits":
        keys["output_stated"] = True
    if function := function_in(model.path):
        keys["function"] = function
    return Pinned(file, digest, validate(keys, backend.description, f"--model {role}"))


def _pin_its_files(
    inputs: LocalInputs, role: str, file: Path, names: Sequence[str]
) -> tuple[str, dict[str, object]]:
    """The model's one hash. If it has several files, also the keys of its entry that list them."""
    if not names:
        _offer_checkpoint(inputs, role, file)
        return inputs.digest(checkpoint_name(role)), {}

    _offer_files(inputs, role, locate_files(file, file.name, names))
    digests = {name: inputs.digest(f"{checkpoint_name(role)}/{name}") for name in names}
    return digest_json(digests), {"main_file": file.name, "files": digests}


def offer_network(inputs: LocalInputs, model: NamedPath, entry: Entry | None, trusted: bool) -> None:
    """Offers the files of a model that a protocol pins with this entry."""
    role = model.name
    require_trust(backend_named(entry.format if entry else TORCH), trusted, str(model.path))
    function = function_in(model.path)
    if function and function != getattr(entry, "function", None):
        raise InputError(f"{model.path}: the protocol does not pin the function {function} as {role!r}.")

    if isinstance(entry, Description) and entry.main_file:
        _offer_files(inputs, role, locate_files(model.path, entry.main_file, entry.files))
    else:
        _offer_checkpoint(inputs, role, main_file_of(model.path))


def _offer_files(inputs: LocalInputs, role: str, files: Mapping[str, Path]) -> None:
    """Offers a model of several files. `files` has each one's place on the user's disk."""
    for name, path in files.items():
        inputs.add_file(f"{checkpoint_name(role)}/{name}", path, carried=False)


def _offer_checkpoint(inputs: LocalInputs, role: str, path: Path) -> None:
    """Offers the file, and the FILE.sha256 beside it if there is one."""
    inputs.add_file(checkpoint_name(role), path, carried=False)
    checksum = path.with_name(f"{path.name}.sha256")
    if checksum.exists():
        inputs.add_file(checksum_name(role), checksum)
