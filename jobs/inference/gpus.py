"""`python -m jobs.inference.gpus` prints the names of this machine's GPUs, as JSON."""

import json
import sys

from services.errors import JobsError
from services.extras import are_installed


def gpu_names() -> list[str]:
    """Raises JobsError if there is a GPU that torch cannot use."""
    if not are_installed(["torch"]):
        return []
    import torch

    from jobs.inference.pytorch.devices import cuda_fault

    fault = cuda_fault()
    if fault:
        raise JobsError(f"{fault} To work on the CPU meanwhile, set CUDA_VISIBLE_DEVICES to nothing.")
    return [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]


if __name__ == "__main__":
    try:
        json.dump(gpu_names(), sys.stdout)
    except JobsError as error:
        sys.exit(str(error))
