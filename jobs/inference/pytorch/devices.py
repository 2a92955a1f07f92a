"""Finds the devices that torch can use, and sets torch up to give the same bits each time."""

import os
import warnings

import torch

from jobs.inference.interface import one_line
from jobs.inference.spec import Device


def usable_devices() -> list[Device]:
    """Best first."""
    devices: list[Device] = []
    with warnings.catch_warnings(action="ignore"):  # `cuda_fault` reports what torch would warn of
        if torch.cuda.is_available():
            devices.append("cuda")
    if torch.backends.mps.is_available():
        devices.append("mps")
    devices.append("cpu")
    return devices


def cuda_fault() -> str | None:
    """Why torch cannot use an NVIDIA GPU that is there, as when its driver is too old."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    reason = _cuda_complaint()
    if reason is None:
        return None
    return (
        f"torch {torch.__version__} cannot use this machine's GPU. Update the driver, or install a torch "
        f"that was built for it. torch says: {reason}"
    )


def _cuda_complaint() -> str | None:
    with warnings.catch_warnings(record=True, action="always") as complaints:
        if torch.cuda.is_available():
            return None
    if complaints:
        return one_line(complaints[0].message)

    # torch warns only once in a process, but starting CUDA fails with the same words each time.
    with warnings.catch_warnings(action="ignore"):
        try:
            torch.cuda.init()  # type: ignore[no-untyped-call]
        except (RuntimeError, AssertionError) as error:  # the second is from a build with no CUDA
            if "too old" in str(error) or torch.cuda.device_count():
                return one_line(error)
    return None


def make_repeatable() -> None:
    torch.set_num_threads(1)  # one process a core is faster, and the bits cannot depend on a thread count
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.deterministic = True
    # TF32 keeps ten bits of a float32's 23, which moves pixels across the threshold.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
