"""Takes the models that a user names as inputs, and checks them against the protocol's pins."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jobs.formats.documents import nearest
from jobs.inference.backends import backend_named
from jobs.inference.locating import function_in, locate_files, main_file_of
from jobs.inference.saved.files import folder_digest, prediction_files
from jobs.inference.spec import COCO, Description
from jobs.inference.trust import require_trust
from jobs.positive_holdout.protocol.pins import checkpoint_name, differs
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs, NamedPath, Submission
from jobs.runtime.inputs import LocalInputs
from services.digests import digest_json
from services.errors import InputError, JobsError, MismatchError, Problems

MAX_CHECKSUM_BYTES = 1 << 16


def model_conditions(protocol: Protocol) -> dict[str, str]:
    """For the ledger, which compares a run with its registration."""
    conditions = {f"model {role}": digest for role, digest in protocol.checkpoint_sha256.items()}
    conditions["threshold"] = str(protocol.threshold)
    return conditions


def take_models(
    submission: Submission, protocol: Protocol, models: Sequence[NamedPath], trusted: bool = False
) -> None:
    inputs = submission.inputs
    problems = Problems()
    given: list[str] = []
    for model in models:
        with problems.collect():
            _check_role(model.name, protocol, given)
            given.append(model.name)
            if protocol.format_of(model.name) == COCO:
                inputs.add_file(checkpoint_name(model.name), model.path)
            elif model.name in protocol.declared_roles:
                inputs.add_folder(checkpoint_name(model.name), model.path)
            else:
                _offer_network(inputs, protocol, model, trusted)
    problems.raise_any()

    check_checkpoints(inputs, protocol)
    submission.name_conditions(model_conditions(protocol))


def _check_role(role: str, protocol: Protocol, given: Sequence[str]) -> None:
    if role not in protocol.roles:
        hint = nearest(role, protocol.roles) or f" It pins: {', '.join(protocol.roles)}."
        raise InputError(f"--model {role}: the protocol pins no such role.{hint}")
    if role in given:
        raise InputError(f"--model {role}: is given twice.")


def _offer_network(inputs: LocalInputs, protocol: Protocol, model: NamedPath, trusted: bool) -> None:
    role = model.name
    require_trust(backend_named(protocol.format_of(role)), trusted, str(model.path))
    entry = protocol.models.get(role)
    function = function_in(model.path)
    if function and function != getattr(entry, "function", None):
        raise InputError(f"{model.path}: the protocol does not pin the function {function} as {role!r}.")

    if isinstance(entry, Description) and entry.main_file:
        offer_files(inputs, role, locate_files(model.path, entry.main_file, entry.files))
    else:
        offer_checkpoint(inputs, role, main_file_of(model.path))


def offer_files(inputs: LocalInputs, role: str, files: Mapping[str, Path]) -> None:
    """Offers a model of several files. `files` has each one's place on the user's disk."""
    for name, path in files.items():
        inputs.add_file(f"{checkpoint_name(role)}/{name}", path, carried=False)


def offer_checkpoint(inputs: LocalInputs, role: str, path: Path) -> None:
    """Offers the file, and the FILE.sha256 beside it if there is one."""
    inputs.add_file(checkpoint_name(role), path, carried=False)
    checksum = path.with_name(f"{path.name}.sha256")
    if checksum.exists():
        inputs.add_file(_checksum_name(role), checksum)


def _checksum_name(role: str) -> str:
    return f"model-checksums/{role}"


def check_checkpoints(inputs: Inputs, protocol: Protocol) -> None:
    problems = Problems()
    for role in protocol.checkpoint_sha256:
        problems.extend(_model_faults(inputs, protocol, role))
    problems.raise_any()


def _model_faults(inputs: Inputs, protocol: Protocol, role: str) -> Iterator[JobsError]:
    name = checkpoint_name(role)
    where = inputs.where(name)
    pinned = protocol.checkpoint_sha256[role]

    if role in protocol.declared_roles and inputs.names(name):
        files = prediction_files(inputs, name, protocol.selected_ids)
        yield from differs(
            where, f"the hash of these {role} predictions", folder_digest(inputs, files), pinned
        )
    elif isinstance(entry := protocol.models.get(role), Description) and entry.files and inputs.names(name):
        yield from _file_faults(inputs, role, entry.files, pinned)
    elif inputs.has(name) and not getattr(entry, "files", None):
        found = inputs.digest(name)
        yield from differs(where, f"the SHA-256 of this {role} model", found, pinned)
        yield from _checksum_faults(inputs, role, found)
    else:
        yield InputError(f"The protocol pins a model as {role!r}. Give it with --model {role}=PATH.")


def _file_faults(inputs: Inputs, role: str, files: Mapping[str, str], pinned: str) -> Iterator[JobsError]:
    """The model's one hash is that of its list of files, so that it changes with any of them."""
    yield from differs(f"models.{role}.files", "the hash of this list", digest_json(files), pinned)
    for file, digest in files.items():
        name = f"{checkpoint_name(role)}/{file}"
        what = f"the SHA-256 of this file of the {role} model"
        yield from differs(inputs.where(name), what, inputs.digest(name), digest)


def _checksum_faults(inputs: Inputs, role: str, digest: str) -> Iterator[JobsError]:
    name = _checksum_name(role)
    if not inputs.has(name):
        return
    stated = inputs.read(name, MAX_CHECKSUM_BYTES).decode("utf-8-sig", errors="replace")
    if digest not in stated.lower():
        yield MismatchError(f"{inputs.where(name)}: does not hold its checkpoint's SHA-256, {digest}.")
