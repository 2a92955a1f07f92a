"""Builds the network that a protocol describes, offline, and gives it its weights."""

import inspect

import segmentation_models_pytorch as smp
import torch

from jobs.formats.documents import nearest
from jobs.inference.pytorch.checkpoints import Weights
from jobs.inference.spec import Architecture
from services.errors import InputError

# One logit a pixel from three bands, and no download.
_FIXED_OPTIONS = {
    "encoder_weights": None,
    "in_channels": 3,
    "classes": 1,
    "activation": None,
    "aux_params": None,
}
# An option that a network does not declare goes on to timm, where some name files or addresses, and
# typing errors vanish. So only these may.
_PASSED_ON = {"img_size", "dynamic_img_size", "decoder_use_batchnorm"}


def assemble(architecture: Architecture, weights: Weights, where: str) -> torch.nn.Module:
    network = build(architecture, where)
    try:
        network.load_state_dict(weights, strict=True)
    except RuntimeError as error:
        heading, *faults = str(error).splitlines()
        first_fault = faults[0] if faults else heading
        raise InputError(
            f"{where}: the weights do not fit a {architecture.architecture} with the encoder "
            f"{architecture.encoder}. Check `models` in the protocol. {first_fault.strip()[:200]}"
        ) from None
    return network.eval().requires_grad_(False)


def build(architecture: Architecture, where: str) -> torch.nn.Module:
    place = f"{where}: its entry under `models`"
    network_class = _class_named(architecture.architecture, place)
    _check_options(architecture, network_class, place)
    options = architecture.options | _FIXED_OPTIONS
    try:
        return network_class(encoder_name=architecture.encoder, **options)
    except (LookupError, ValueError, TypeError, RuntimeError, AssertionError) as error:
        raise InputError(f"{place} cannot be built: {str(error)[:200]}") from None


def _class_named(name: str, place: str) -> type[torch.nn.Module]:
    classes: dict[str, type[torch.nn.Module]] = smp.MODEL_ARCHITECTURES_MAPPING
    if name.lower() not in classes:
        known = [each.__name__ for each in classes.values()]
        raise InputError(f"{place} names an unknown architecture, {name!r}.{nearest(name, known)}")
    return classes[name.lower()]


def _check_options(architecture: Architecture, network_class: type[torch.nn.Module], place: str) -> None:
    declared = set(inspect.signature(network_class.__init__).parameters)
    known = (declared | _PASSED_ON) - {"self", "kwargs", "encoder_name"}
    for option, value in architecture.options.items():
        if option not in known:
            raise InputError(f"{place} has an unknown option, {option!r}.{nearest(option, known)}")
        required = _FIXED_OPTIONS.get(option, value)
        if value != required:
            raise InputError(f"{place} sets {option} to {value!r}, and it must be {required}. Leave it out.")
