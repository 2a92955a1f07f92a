"""Building the network that a protocol describes, offline and with nothing left to chance."""

import inspect

import segmentation_models_pytorch as smp
import torch

from jobs.formats.documents import nearest
from jobs.inference.checkpoints import Weights
from jobs.inference.spec import Architecture
from services.errors import InputError

# One logit a pixel from three bands, and no download.
_FIXED = {"encoder_weights": None, "in_channels": 3, "classes": 1, "activation": None, "aux_params": None}
# Other undeclared options go on to timm, where some name files or addresses, and typing errors vanish.
_PASSED_ON = ("img_size", "dynamic_img_size", "decoder_use_batchnorm")


def build(architecture: Architecture, where: str) -> torch.nn.Module:
    place = f"{where}: its entry under `models`"
    kinds = smp.MODEL_ARCHITECTURES_MAPPING
    kind = kinds.get(architecture.architecture.lower())
    if kind is None:
        hint = nearest(architecture.architecture, [each.__name__ for each in kinds.values()])
        raise InputError(f"{place} names an unknown architecture, {architecture.architecture!r}.{hint}")
    known = {*inspect.signature(kind.__init__).parameters, *_PASSED_ON} - {"self", "kwargs", "encoder_name"}
    for option, value in architecture.options.items():
        if option not in known:
            raise InputError(f"{place} has an unknown option, {option!r}.{nearest(option, known)}")
        if option in _FIXED and value != _FIXED[option]:
            raise InputError(
                f"{place} sets {option} to {value!r}, and it must be {_FIXED[option]}. Leave it out."
            )
    try:
        network: torch.nn.Module = kind(encoder_name=architecture.encoder, **(architecture.options | _FIXED))
    except (LookupError, ValueError, TypeError, RuntimeError, AssertionError) as error:
        raise InputError(f"{place} cannot be built: {str(error)[:200]}") from None
    return network


def assemble(architecture: Architecture, weights: Weights, where: str) -> torch.nn.Module:
    network = build(architecture, where)
    try:
        network.load_state_dict(weights, strict=True)
    except RuntimeError as error:
        first_fault = (str(error).splitlines()[1:] or [str(error)])[0].strip()[:200]
        raise InputError(
            f"{where}: the weights do not fit a {architecture.architecture} with the encoder "
            f"{architecture.encoder}. Check `models` in the protocol. {first_fault}"
        ) from None
    return network.eval().requires_grad_(False)
