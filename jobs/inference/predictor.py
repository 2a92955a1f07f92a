"""Loads a model of any backend, checks it, and runs it on crops. A process keeps its last few models."""

from collections.abc import Sequence

import numpy as np

from jobs.formats.crops import Pixels
from jobs.inference.batches import normalise, pad_batch
from jobs.inference.decisions import lies_within_zero_to_one
from jobs.inference.interface import Floats, ModelFile, one_line
from jobs.inference.model import Model
from jobs.inference.spec import Device
from services.blobs import Blobs
from services.errors import InputError, JobsError
from services.logging import log

MODELS_KEPT = 4  # in each process
CLASSES = 1  # one value a pixel, which is the target's


class Predictor:
    def __init__(self, model: Model, file: ModelFile, device: Device) -> None:
        self._model = model
        self._backend = model.backend
        self._file = file
        self._device = device
        self._network = self._backend.load(file)
        self._is_prepared = False
        self._check_fit()

    def outputs(self, images: Sequence[Pixels], names: Sequence[str]) -> Floats:
        """N×K×H×W logits or probabilities, whichever the model gives, for one batch of crops."""
        if not self._is_prepared:  # this can take seconds, which merely checking a model should not
            self._network = self._backend.prepare(self._network, self._file, self._device)
            self._is_prepared = True

        outputs = self._forward(images, self._model.batch_size)
        for name, values in zip(names, outputs, strict=True):
            self._check_values(values, f"{name}: the {self._model.short_name}")
        return outputs

    def _forward(self, images: Sequence[Pixels], batch_size: int) -> Floats:
        reading = self._model.reading
        batch = pad_batch(normalise(images, reading.mean, reading.std), batch_size)
        outputs = self._backend.forward(self._network, batch)
        return np.asarray(outputs[: len(images)], np.float32)

    def _check_fit(self) -> None:
        """Shows the model a black crop, so that a bad one is refused before it sees a crop."""
        where = self._file.where
        width, height = self._model.size
        black = np.zeros((height, width, 3), np.uint8)
        try:
            shape = self._forward([black], batch_size=1).shape
        except MemoryError:
            raise
        except Exception as error:  # each library has errors of its own
            raise InputError(
                f"{where}: cannot take a {width}×{height} crop, as float32 of the shape "
                f"(N, 3, {height}, {width}): {one_line(error)}"
            ) from None
        if shape != (1, CLASSES, height, width):
            raise InputError(
                f"{where}: gives the shape {shape[1:]} for a crop, not one value for each pixel."
            )

    def _check_values(self, values: Floats, place: str) -> None:
        if not np.isfinite(values).all():
            raise JobsError(f"{place} gives values that are not finite. Its weights may hold NaN.")
        if self._model.reading.output == "probabilities" and not lies_within_zero_to_one(values):
            raise InputError(f"{place} gives values outside 0..1. Register it with --onnx-output logits.")


_kept: dict[tuple[str, Device], Predictor] = {}  # oldest first


def load_predictor(model: Model, device: Device, blobs: Blobs, where: str | None = None) -> Predictor:
    key = (model.model_dump_json(), device)
    if key in _kept:
        return _kept[key]

    file = ModelFile(
        path=blobs.path(model.checkpoint),  # this hashes it
        where=where or f"The {model.short_name}",
        description=model.description,
        threshold=model.threshold,
        size=model.size,
        batch_size=model.batch_size,
    )
    predictor = Predictor(model, file, device)
    log.info("model_loaded", checkpoint=model.checkpoint)

    if len(_kept) >= MODELS_KEPT:
        oldest = next(iter(_kept))
        del _kept[oldest]
    _kept[key] = predictor
    return predictor
