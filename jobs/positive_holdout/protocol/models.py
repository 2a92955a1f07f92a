"""Takes the models that a user names as inputs, and checks them against the protocol's pins."""

from collections.abc import Iterator, Mapping, Sequence

from jobs.formats.documents import nearest
from jobs.inference.pinning import checkpoint_name, checksum_name, offer_network
from jobs.inference.saved.files import folder_digest, prediction_files
from jobs.inference.spec import COCO, Description
from jobs.positive_holdout.protocol.pins import differs
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs, NamedPath, Submission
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
                offer_network(inputs, model, protocol.models.get(model.name), trusted)
    problems.raise_any()

    check_checkpoints(inputs, protocol)
    submission.name_conditions(model_conditions(protocol))


def _check_role(role: str, protocol: Protocol, given: Sequence[str]) -> None:
    if role not in protocol.roles:
        hint = nearest(role, protocol.roles) or f" It pins: {', '.join(protocol.roles)}."
        raise InputError(f"--model {role}: the protocol pins no such role.{hint}")
    if role in given:
        raise InputError(f"--model {role}: is given twice.")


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
    name = checksum_name(role)
    if not inputs.has(name):
        return
    stated = inputs.read(name, MAX_CHECKSUM_BYTES).decode("utf-8-sig", errors="replace")
    if digest not in stated.lower():
        yield MismatchError(f"{inputs.where(name)}: does not hold its checkpoint's SHA-256, {digest}.")
