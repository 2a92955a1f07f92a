"""Networks of segmentation-models-pytorch, from a file of weights.

The parts that need torch are in `jobs.inference.pytorch`.
"""

from collections.abc import Callable
from importlib import metadata
from typing import TYPE_CHECKING

import numpy as np

from jobs.inference.interface import Backend, Floats, Form, ModelFile, Offer
from jobs.inference.pytorch.pretrained import CONFIG, read_config
from jobs.inference.spec import TORCH, Architecture, Device
from services.errors import InputError
from services.extras import MODULES

if TYPE_CHECKING:
    from torch import Tensor

Network = Callable[["Tensor"], "Tensor"]

_PACKAGES = ("torch", "torchvision", "segmentation-models-pytorch", "timm", "safetensors")


def load(file: ModelFile) -> Network:
    from jobs.inference.pytorch.checkpoints import read_checkpoint
    from jobs.inference.pytorch.networks import assemble

    architecture, weights = read_checkpoint(file)
    return assemble(architecture, weights, file.where)


def prepare(network: Network, file: ModelFile, device: Device) -> Network:
    import torch

    from jobs.inference.pytorch.devices import make_repeatable
    from jobs.inference.pytorch.tuning import tune

    assert isinstance(network, torch.nn.Module)
    make_repeatable()
    return tune(network.to(device), file.batch_size, file.size, torch.device(device), file.bands)


def form(network: Network) -> Form:
    from jobs.inference.pytorch.tuning import Prepared

    return network.form if isinstance(network, Prepared) else "eager"


def forward(network: Network, batch: Floats) -> Floats:
    import torch

    with torch.no_grad():
        logits = network(torch.from_numpy(batch))
    return np.asarray(logits.cpu().numpy())


def describe(offer: Offer) -> dict[str, object] | None:
    entry = dict(offer.settings)
    config = offer.path / CONFIG
    if config.is_file():
        # A flag for all models is meant for those that lack a config. A flag for this one overrules it.
        entry |= read_config(config)
        entry |= offer.own_settings

    is_pickle = offer.file.suffix.lower() != ".safetensors"
    if is_pickle and not entry:
        return None  # it may describe itself
    if "architecture" not in entry or "encoder" not in entry:
        raise InputError(
            f"{offer.path}: holds weights alone. Give the folder that save_pretrained wrote, or name the "
            "network, as in --architecture Unet --encoder resnet34."
        )
    return entry


def devices() -> list[Device]:
    from jobs.inference.pytorch.devices import usable_devices

    return usable_devices()


def gpu_fault() -> str | None:
    from jobs.inference.pytorch.devices import cuda_fault

    return cuda_fault()


def runtime() -> str:
    """Unlike the package's version, this names the build, as in 2.10.0+cu128."""
    import torch

    return str(torch.__version__)


def package_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _PACKAGES}


BACKEND = Backend(
    name=TORCH,
    recognises=lambda path: path.suffix.lower() == ".safetensors",
    load=load,
    forward=forward,
    modules=MODULES["inference"],
    extra="inference",
    package_versions=package_versions,
    runtime=runtime,
    description=Architecture,
    describe=describe,
    devices=devices,
    gpu_fault=gpu_fault,
    prepare=prepare,
    form=form,
)
