"""Choosing the device, and setting torch up to give the same bits each time."""

from importlib import metadata

import torch

from jobs.inference.spec import DeviceChoice, Machine
from jobs.runtime.job import UnsuitableWorkerError
from services.errors import InputError

_PACKAGES = ("torch", "torchvision", "segmentation-models-pytorch", "timm", "safetensors", "numpy", "pillow")


def _available() -> list[str]:
    """Best first."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [device for device, is_there in found.items() if is_there]


def resolve(choice: DeviceChoice) -> Machine:
    available = _available()
    if choice != "auto" and choice not in available:
        raise InputError(
            f"--device {choice}: torch {torch.__version__} finds no {choice.upper()} device on the machine "
            "that runs inference. Use --device auto or --device cpu."
        )
    device = available[0] if choice == "auto" else choice
    return Machine.model_validate({"device": device, "torch": str(torch.__version__)})


def prepare(machine: Machine) -> torch.device:
    if machine.device not in _available() or machine.torch != str(torch.__version__):
        raise UnsuitableWorkerError(
            f"The run began on {machine.device} with torch {machine.torch}, and a worker has "
            f"{' and '.join(_available())} with torch {torch.__version__}."
        )
    torch.set_num_threads(1)  # one process a core is faster, and the bits cannot depend on a thread count
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.deterministic = True
    # TF32 keeps ten bits of a float32's 23, which moves pixels across the threshold.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    return torch.device(machine.device)


def package_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _PACKAGES}
