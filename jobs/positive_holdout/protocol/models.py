"""Takes the models that a user names as inputs, and checks them against the protocol's pins."""

from collections.abc import Sequence

from jobs.formats.documents import nearest
from jobs.inference.pretrained import weights_file
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import NamedPath, Submission
from services.errors import InputError, Problems


def model_conditions(protocol: Protocol) -> dict[str, str]:
    """For the ledger, which compares a run with its registration."""
    models = {f"model {role}": digest for role, digest in protocol.checkpoint_sha256.items()}
    return {**models, "threshold": str(protocol.threshold)}


def take_models(submission: Submission, protocol: Protocol, models: Sequence[NamedPath]) -> None:
    inputs, problems = submission.inputs, Problems()
    for index, model in enumerate(models):
        with problems.collect():
            if model.name not in protocol.roles:
                hint = nearest(model.name, protocol.roles) or f" It pins: {', '.join(protocol.roles)}."
                raise InputError(f"--model {model.name}: the protocol pins no such role.{hint}")
            if model.name in [each.name for each in models[:index]]:
                raise InputError(f"--model {model.name}: is given twice.")
            if model.name in protocol.declared_roles:
                inputs.add_folder(pins.checkpoint_name(model.name), model.path)
            else:
                pins.offer_checkpoint(inputs, model.name, weights_file(model.path))
    problems.raise_any()
    pins.check_checkpoints(inputs, protocol)
    submission.name_conditions(model_conditions(protocol))
