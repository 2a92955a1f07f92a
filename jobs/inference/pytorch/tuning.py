"""A faster form of a network that gives the same float32 logits: channels last, and batch norm folded."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn.functional import interpolate

from jobs.formats.crops import Size
from jobs.inference.interface import Form
from jobs.inference.pytorch.upsampling import merge_upsampling
from services.logging import log

Forward = Callable[[torch.Tensor], torch.Tensor]

TOLERANCE = 1e-4  # of the largest logit. Rounding moves them by about 1e-6; a wrong fold, by whole units.


@dataclass(frozen=True)
class Prepared:
    """A network on its device, in the form that was chosen for it."""

    forward: Forward
    form: Form
    device: torch.device

    def __call__(self, batch: torch.Tensor) -> torch.Tensor:
        return self.forward(batch.to(self.device))


@torch.no_grad()
def tune(
    network: torch.nn.Module, batch_size: int, size: Size, device: torch.device, bands: int = 3
) -> Prepared:
    """The folded network if it agrees with the plain one on an input that it was not traced with."""

    def plain(batch: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = network(batch.contiguous())
        return logits

    example = _noise(batch_size, bands, size, device, seed=0)
    check = _noise(batch_size, bands, size, device, seed=1)
    expected = plain(check)
    try:
        tuned = fold(network, example)
        difference = _largest(tuned(check) - expected)
    except Exception as error:  # not every network can be traced, and the plain one is always right
        log.warning("tuning_skipped", reason=str(error)[:200])
        return Prepared(plain, "eager", device)

    if difference <= TOLERANCE * max(1.0, _largest(expected)):
        return Prepared(tuned, "tuned", device)
    log.warning("tuning_skipped", reason=f"it moved a logit by {difference:.3g}")
    return Prepared(plain, "eager", device)


def fold(network: torch.nn.Module, example: torch.Tensor) -> Forward:
    """Folding is done on the traced graph, where batch norm is one operation.

    Folding by module would drop the activation that timm keeps inside its batch norm modules.
    """
    network = copy.deepcopy(network)
    if example.device.type == "cpu":  # a GPU's library makes such choices itself
        merge_upsampling(network, example)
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


def _noise(batch_size: int, bands: int, size: Size, device: torch.device, seed: int) -> torch.Tensor:
    """Noise at a coarse and a fine scale. It is fixed, so that every worker reaches the same verdict."""
    generator = torch.Generator().manual_seed(seed)
    width, height = size
    coarse = torch.randn(batch_size, bands, 8, 8, generator=generator)
    fine = torch.randn(batch_size, bands, height, width, generator=generator)
    noise: torch.Tensor = interpolate(coarse, (height, width)) + 0.3 * fine
    return noise.to(device, memory_format=torch.channels_last)


def _largest(values: torch.Tensor) -> float:
    return float(values.abs().max())
