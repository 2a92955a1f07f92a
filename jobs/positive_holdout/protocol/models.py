"""Takes the models that a user names as inputs, and checks them against the protocol's pins."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jobs.formats.documents import nearest
from jobs.inference.pytorch.pretrained import weights_file
from jobs.inference.saved.files import folder_digest, prediction_files
from jobs.positive_holdout.protocol.pins import checkpoint_name, differs
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs, NamedPath, Submission
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError, JobsError, MismatchError, Problems

MAX_CHECKSUM_BYTES = 1 << 16


def model_conditions(protocol: Protocol) -> dict[str, str]:
    """For the ledger, which compares a run with its registration."""
    conditions = {f"model {role}": digest for role, digest in protocol.checkpoint_sha256.items()}
    conditions["threshold"] = str(protocol.threshold)
    return conditions


def take_models(submission: Submission, protocol: Protocol, models: Sequence[NamedPath]) -> None:
    inputs = submission.inputs
    problems = Problems()
    given: list[str] = []
    for model in models:
        with problems.collect():
            _check_role(model.name, protocol, given)
            given.append(model.name)
            if model.name in protocol.declared_roles:
                inputs.add_folder(checkpoint_name(model.name), model.path)
            else:
                offer_checkpoint(inputs, model.name, weights_file(model.path))
    problems.raise_any()

    check_checkpoints(inputs, protocol)
    submission.name_conditions(model_conditions(protocol))


def _check_role(role: str, protocol: Protocol, given: Sequence[str]) -> None:
    if role not in protocol.roles:
        hint = nearest(role, protocol.roles) or f" It pins: {', '.join(protocol.roles)}."
        raise InputError(f"--model {role}: the protocol pins no such role.{hint}")
    if role in given:
        raise InputError(f"--model {role}: is given twice.")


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
    elif inputs.has(name):
        found = inputs.digest(name)
        yield from differs(where, f"the SHA-256 of this {role} model", found, pinned)
        yield from _checksum_faults(inputs, role, found)
    else:
        yield InputError(f"The protocol pins a model as {role!r}. Give it with --model {role}=PATH.")


def _checksum_faults(inputs: Inputs, role: str, digest: str) -> Iterator[JobsError]:
    name = _checksum_name(role)
    if not inputs.has(name):
        return
    stated = inputs.read(name, MAX_CHECKSUM_BYTES).decode("utf-8-sig", errors="replace")
    if digest not in stated.lower():
        yield MismatchError(f"{inputs.where(name)}: does not hold its checkpoint's SHA-256, {digest}.")
