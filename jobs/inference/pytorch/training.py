"""Trains the demo's small models. No job trains anything."""

from collections.abc import Iterator

import numpy as np
import safetensors.torch
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from jobs.formats.crops import Pixels
from jobs.inference.batches import normalise
from jobs.inference.pytorch.networks import build
from jobs.inference.spec import Architecture

BATCH_SIZE = 8
WINDOW = 64
LEARNING_RATE = 5e-3
TARGET_WEIGHT = 3.0  # the target is the rarer class


def train(architecture: Architecture, images: Pixels, masks: Pixels, stops: list[int]) -> Iterator[bytes]:
    """Trains one network on random windows, and yields it as safetensors after each number of steps."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    network = build(architecture, "the demo's model").train()
    optimiser = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE)

    for step in range(1, max(stops) + 1):
        windows, labels = _random_windows(images, masks, random)
        batch = normalise(windows, architecture.mean, architecture.std)
        truth = torch.from_numpy(np.stack(labels)).float()

        logits = network(torch.from_numpy(batch))[:, 0]
        loss = binary_cross_entropy_with_logits(logits, truth, pos_weight=torch.tensor(TARGET_WEIGHT))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if step in stops:
            yield _as_safetensors(network)


def _random_windows(
    images: Pixels, masks: Pixels, random: np.random.Generator
) -> tuple[list[Pixels], list[Pixels]]:
    chosen = random.integers(len(images), size=BATCH_SIZE)
    side = images.shape[1]
    corners = random.integers(side - WINDOW + 1, size=(BATCH_SIZE, 2))

    windows = []
    labels = []
    for index, (top, left) in zip(chosen, corners, strict=True):
        window = np.s_[index, top : top + WINDOW, left : left + WINDOW]
        windows.append(images[window])
        labels.append(masks[window])
    return windows, labels


def _as_safetensors(network: torch.nn.Module) -> bytes:
    weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    return safetensors.torch.save(weights)
