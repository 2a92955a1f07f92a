"""`python -m jobs.inference.gpus` prints the names of this machine's GPUs, as JSON."""

import importlib.util
import json
import sys


def gpu_names() -> list[str]:
    if importlib.util.find_spec("torch") is None:
        return []
    import torch

    return [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]


if __name__ == "__main__":
    json.dump(gpu_names(), sys.stdout)
