"""Images to masks. A process loads each model once, and keeps the last few."""

from collections.abc import Sequence

import numpy as np
import torch

from jobs.formats.crops import Pixels
from jobs.inference import devices
from jobs.inference.checkpoints import read_checkpoint
from jobs.inference.networks import assemble
from jobs.inference.spec import MODELS_KEPT, Architecture, Machine, Model
from jobs.inference.tuning import tune
from services.blobs import Blobs
from services.errors import InputError, JobsError
from services.logging import log


def normalise(images: Sequence[Pixels], architecture: Architecture) -> torch.Tensor:
    """Float32 RGB / 255, less the mean, over the deviation. Its memory is channels last as it comes."""
    pixels = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).float().div_(255)
    mean, std = (torch.tensor(each).view(1, 3, 1, 1) for each in (architecture.mean, architecture.std))
    return pixels.sub_(mean).div_(std)


class Predictor:
    def __init__(self, model: Model, architecture: Architecture, network: torch.nn.Module) -> None:
        self._model = model
        self._architecture = architecture
        self._network = network
        self._machine: Machine | None = None

    @torch.no_grad()
    def move_to(self, machine: Machine) -> None:
        if machine != self._machine:
            self._device = devices.prepare(machine)
            network = self._network.to(self._device)
            self._forward = tune(network, self._model.batch_size, self._model.size, self._device)
            self._machine = machine

    @torch.no_grad()
    def logits(self, images: Sequence[Pixels], names: Sequence[str]) -> torch.Tensor:
        # A short last batch is padded, so that every crop meets the same kernels.
        padded = [*images, *[images[-1]] * (self._model.batch_size - len(images))]
        logits = self._forward(normalise(padded, self._architecture).to(self._device))[: len(images), 0].cpu()
        for name, each in zip(names, logits, strict=True):
            if not torch.isfinite(each).all():
                raise JobsError(
                    f"{name}: the checkpoint {self._model.checkpoint[:12]} gives logits that are not finite. "
                    "Its weights may hold NaN."
                )
        return logits

    def threshold(self, logits: torch.Tensor) -> Pixels:
        return (torch.sigmoid(logits) >= self._model.threshold).to(torch.uint8).numpy()

    def masks(self, images: Sequence[Pixels], names: Sequence[str]) -> list[Pixels]:
        return list(self.threshold(self.logits(images, names)))


_kept: dict[str, Predictor] = {}


@torch.no_grad()
def _check_fit(network: torch.nn.Module, model: Model, where: str) -> None:
    width, height = model.size
    try:
        shape = tuple(network(torch.zeros(1, 3, height, width)).shape)
    except (RuntimeError, ValueError, AssertionError) as error:
        raise InputError(
            f"{where}: the network cannot take a {width}×{height} crop: {str(error)[:200]}"
        ) from None
    if shape != (1, 1, height, width):
        raise InputError(f"{where}: the network gives the shape {shape}, not one logit for each pixel.")


def load_network(model: Model, blobs: Blobs, where: str) -> Predictor:
    key = model.model_dump_json()
    if key not in _kept:
        architecture, weights = read_checkpoint(blobs.path(model.checkpoint), model, where)  # hashes it first
        network = assemble(architecture, weights, where)
        _check_fit(network, model, where)
        if len(_kept) >= MODELS_KEPT:
            del _kept[next(iter(_kept))]
        _kept[key] = Predictor(model, architecture, network)
        log.info("model_loaded", checkpoint=model.checkpoint)
    return _kept[key]


def predictor_for(model: Model, machine: Machine, blobs: Blobs) -> Predictor:
    predictor = load_network(model, blobs, f"The checkpoint {model.checkpoint[:12]}")
    predictor.move_to(machine)
    return predictor
