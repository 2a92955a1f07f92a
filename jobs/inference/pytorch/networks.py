"""Builds the network that a protocol describes, offline, and gives it its weights."""

import inspect

import segmentation_models_pytorch as smp
import torch

from jobs.formats.documents import nearest
from jobs.inference.interface import ADVICE_ON_BANDS
from jobs.inference.pytorch.state_dicts import Weights, load_every_key
from jobs.inference.spec import Architecture
from jobs.notes.numbers import counted
from services.errors import InputError

# Logits alone, and no download.
_FIXED_OPTIONS = {
    "encoder_weights": None,
    "activation": None,
    "aux_params": None,
}
# An option that a network does not declare goes on to timm, where some name files or addresses, and
# typing errors vanish. So only these may.
_PASSED_ON = {"img_size", "dynamic_img_size", "decoder_use_batchnorm"}
_HEAD = "segmentation_head."


def assemble(architecture: Architecture, weights: Weights, where: str) -> torch.nn.Module:
    network = build(architecture, where, _count_classes(weights))
    _check_bands(network, weights, len(architecture.mean), where)
    misfit = (
        f"{where}: the weights do not fit a {architecture.architecture} with the encoder "
        f"{architecture.encoder}. Check `models` in the protocol."
    )
    load_every_key(network, weights, misfit)
    return network.eval().requires_grad_(False)


def _count_classes(weights: Weights) -> int:
    """The channels of the head's last convolution. Weights that have no head are refused later."""
    kernels = [key for key, value in weights.items() if key.startswith(_HEAD) and value.ndim == 4]
    if not kernels:
        return 1
    return len(weights[max(kernels)])


def _check_bands(network: torch.nn.Module, weights: Weights, bands: int, where: str) -> None:
    """Names the bands where they are all that keeps the weights from fitting."""
    trained_bands = set()
    for key, own in network.state_dict().items():
        given = weights.get(key)
        if given is None or given.shape == own.shape:
            continue
        are_kernels = given.ndim == own.ndim == 4
        if not are_kernels or own.shape[1] != bands or len(given) != len(own):
            return
        trained_bands.add(given.shape[1])
    if trained_bands:
        raise InputError(
            f"{where}: takes {counted(min(trained_bands), 'band')}, and the crops have {bands}. "
            f"{ADVICE_ON_BANDS}"
        )


def build(architecture: Architecture, where: str, classes: int = 1) -> torch.nn.Module:
    place = f"{where}: its entry under `models`"
    network_class = _class_named(architecture.architecture, place)
    fixed = _FIXED_OPTIONS | {"in_channels": len(architecture.mean), "classes": classes}
    _check_options(architecture, network_class, fixed, place)
    options = architecture.options | fixed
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


def _check_options(
    architecture: Architecture, network_class: type[torch.nn.Module], fixed: dict[str, int | None], place: str
) -> None:
    declared = set(inspect.signature(network_class.__init__).parameters)
    known = (declared | _PASSED_ON) - {"self", "kwargs", "encoder_name"}
    for option, value in architecture.options.items():
        if option not in known:
            raise InputError(f"{place} has an unknown option, {option!r}.{nearest(option, known)}")
        required = fixed.get(option, value)
        if value != required:
            raise InputError(f"{place} sets {option} to {value!r}, and it must be {required}. Leave it out.")
