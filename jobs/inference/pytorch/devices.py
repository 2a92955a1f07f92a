"""Finds the devices that torch can use, and sets torch up to give the same bits each time."""

import torch

from jobs.inference.interface import Hardware
from jobs.inference.spec import Device


def find_hardware() -> Hardware:
    devices: list[Device] = []
    if torch.cuda.is_available():
        devices.append("cuda")
    if torch.backends.mps.is_available():
        devices.append("mps")
    devices.append("cpu")
    return Hardware(devices)


def make_repeatable() -> None:
    torch.set_num_threads(1)  # one process a core is faster, and the bits cannot depend on a thread count
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.deterministic = True
    # TF32 keeps ten bits of a float32's 23, which moves pixels across the threshold.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
