"""Training the demo's small models. No job trains anything."""

from collections.abc import Iterator

import numpy as np
import safetensors.torch
import torch

from jobs.formats.crops import Pixels
from jobs.inference.networks import build
from jobs.inference.predictor import normalise
from jobs.inference.spec import Architecture

BATCH_SIZE = 8
WINDOW = 64


def train(architecture: Architecture, images: Pixels, masks: Pixels, stops: list[int]) -> Iterator[bytes]:
    """Train one network on random windows, and yield it as safetensors after each number of steps."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    network = build(architecture, "the demo's model").train()
    optimiser = torch.optim.AdamW(network.parameters(), lr=5e-3)
    for step in range(1, max(stops) + 1):
        rows = random.integers(len(images), size=BATCH_SIZE)
        corners = random.integers(images.shape[1] - WINDOW + 1, size=(BATCH_SIZE, 2))
        windows = [
            np.s_[row, y : y + WINDOW, x : x + WINDOW] for row, (y, x) in zip(rows, corners, strict=True)
        ]
        logits = network(normalise([images[window] for window in windows], architecture))[:, 0]
        truth = torch.from_numpy(np.stack([masks[window] for window in windows])).float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, truth, pos_weight=torch.tensor(3.0)
        )
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if step in stops:
            yield safetensors.torch.save(
                {name: each.contiguous() for name, each in network.state_dict().items()}
            )
