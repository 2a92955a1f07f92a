"""A faster form of a network that gives the same float32 logits: channels last, and batch norm folded."""

import copy
import warnings
from collections.abc import Callable

import torch

from jobs.inference.convolutions import save_multiplications
from services.logging import log

Forward = Callable[[torch.Tensor], torch.Tensor]

TOLERANCE = 1e-4  # of the largest logit. Rounding moves them by about 1e-6; a wrong fold, by whole units.


def probe_batch(batch_size: int, size: tuple[int, int], seed: int) -> torch.Tensor:
    """Noise at a coarse and a fine scale. It is fixed, so that every worker reaches the same verdict."""
    generator = torch.Generator().manual_seed(seed)
    width, height = size
    coarse = torch.nn.functional.interpolate(
        torch.randn(batch_size, 3, 8, 8, generator=generator), (height, width)
    )
    return coarse + 0.3 * torch.randn(batch_size, 3, height, width, generator=generator)


def fold(network: torch.nn.Module, example: torch.Tensor) -> Forward:
    """Folding is done on the traced graph, where batch norm is one operation.

    Folding by module would drop the activation that timm keeps inside its batch norm modules.
    """
    network = copy.deepcopy(network)
    if example.device.type == "cpu":  # a GPU's library makes such choices itself
        save_multiplications(network, example)
    network = network.to(memory_format=torch.channels_last)
    with warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(network, example, check_trace=False)  # type: ignore[no-untyped-call]
        frozen = torch.jit.freeze(traced)

    def forward(batch: torch.Tensor) -> torch.Tensor:
        # The optimising executor changes its kernels after a few calls, and so the last bits.
        with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            logits: torch.Tensor = frozen(batch)
        return logits

    return forward


def tune(network: torch.nn.Module, batch_size: int, size: tuple[int, int], device: torch.device) -> Forward:
    """The folded network if it agrees with the plain one on an input that it was not traced with."""
    example, check = (
        probe_batch(batch_size, size, seed).to(device, memory_format=torch.channels_last) for seed in (0, 1)
    )
    expected = network(check.contiguous())
    try:
        tuned = fold(network, example)
        difference = float((tuned(check) - expected).abs().max())
    except Exception as error:  # not every network can be traced, and the plain one is always right
        log.warning("tuning_skipped", reason=str(error)[:200])
    else:
        if difference <= TOLERANCE * max(1.0, float(expected.abs().max())):
            return tuned
        log.warning("tuning_skipped", reason=f"it moved a logit by {difference:.3g}")
    return lambda batch: network(batch.contiguous())
