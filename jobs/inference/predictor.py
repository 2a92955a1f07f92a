"""Loads a model of any backend, checks it, and runs it on crops. A process keeps its last few models."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from jobs.formats.bands import Imagery
from jobs.formats.crops import Size
from jobs.inference.batches import normalise, normalise_planes, pad_batch
from jobs.inference.channels import check_channels
from jobs.inference.decisions import lies_within_zero_to_one
from jobs.inference.interface import Floats, Form, ModelFile, one_line
from jobs.inference.model import Model
from jobs.inference.spec import Device
from jobs.inference.trust import check_not_training
from jobs.inference.windows import Box, Region, blend
from jobs.notes.numbers import counted
from services.blobs import Blobs
from services.errors import InputError, JobsError
from services.logging import log

MODELS_KEPT = 4  # in each process


class Predictor:
    def __init__(self, model: Model, file: ModelFile, device: Device) -> None:
        self._model = model
        self._backend = model.backend
        self._file = file
        self._device = device
        self._network = self._backend.load(file)
        self._is_prepared = False
        self.channels = self._count_channels()
        if self._backend.runs_user_code:
            check_not_training(partial(self._backend.forward, self._network), file)

    def outputs(self, images: Sequence[Imagery], names: Sequence[str]) -> Floats:
        """N×K×H×W logits or probabilities, whichever the model gives, for crops of one size."""
        outputs = self.unchecked_outputs(batch_of(self._model, images))
        check_outputs(self._model, outputs, names)
        return outputs

    def unchecked_outputs(self, batch: Floats) -> Floats:
        """The part of `outputs` that needs the device. It comes between `batch_of` and `check_outputs`."""
        if not self._model.window:
            return self._forward(batch)
        regions = [_whole(values) for values in batch]
        return np.stack(self._blend(regions))

    @property
    def form(self) -> Form | None:
        return self._backend.form(self._network)

    def region_outputs(self, read: Callable[[Box], Imagery], image_size: Size, box: Box, name: str) -> Floats:
        """The K×H×W outputs of one box of a large image, for a model that has a window.

        `read` gives the pixels of any box inside the image, in the form that `outputs` takes a crop.
        """

        def read_normalised(window: Box) -> Floats:
            return np.asarray(batch_of(self._model, [read(window)])[0])

        [outputs] = self._blend([Region(box, image_size, read_normalised)])
        check_outputs(self._model, [outputs], [name])
        return outputs

    def _blend(self, regions: Sequence[Region]) -> list[Floats]:
        assert self._model.window
        return blend(regions, self._model.window, self._forward_windows, self._model.batch_size)

    def _forward_windows(self, batch: Floats) -> Floats:
        """Every batch has its channels last in memory, as whole crops do, and meets the same kernels."""
        channels_last = np.ascontiguousarray(batch.transpose(0, 2, 3, 1))
        return self._forward(channels_last.transpose(0, 3, 1, 2))

    def _forward(self, batch: Floats) -> Floats:
        if not self._is_prepared:  # this can take seconds, which merely checking a model should not
            self._network = self._backend.prepare(self._network, self._file, self._device)
            self._is_prepared = True
        full_batch = pad_batch(batch, self._model.batch_size)
        outputs = self._backend.forward(self._network, full_batch)
        # Users' code may write its next outputs over these, while another thread still reads them.
        must_copy = True if self._backend.runs_user_code else None
        return np.array(outputs[: len(batch)], np.float32, copy=must_copy)

    def _count_channels(self) -> int:
        """Shows the model a blank input, so that a bad one is refused before it sees a crop."""
        where = self._file.where
        width, height = self._file.size
        bands = self._file.bands
        piece = "window" if self._model.window else "crop"
        blank = np.zeros((1, bands, height, width), np.float32)
        try:
            shape = self._backend.forward(self._network, blank).shape
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each library has errors of its own
            raise InputError(
                f"{where}: cannot take a {width}×{height} {piece} of {counted(bands, 'band')}, "
                f"as float32 of the shape (N, {bands}, {height}, {width}): {one_line(error)} "
                "If the size is at fault, register it with a --window that it can take."
            ) from None
        if len(shape) != 4 or shape[0] != 1 or shape[2:] != (height, width):
            raise InputError(
                f"{where}: gives the shape {shape[1:]} for a {width}×{height} {piece}, "
                "not one value for each pixel in each channel."
            )
        return int(shape[1])


def batch_of(model: Model, images: Sequence[Imagery]) -> Floats:
    reading = model.reading
    if not model.window and model.backend.wants_planes(reading):
        return normalise_planes(images, reading.mean, reading.std)
    return normalise(images, reading.mean, reading.std)


def check_outputs(model: Model, outputs: Iterable[Floats], names: Sequence[str]) -> None:
    for name, values in zip(names, outputs, strict=True):
        place = f"{name}: the {model.short_name}"
        if not np.isfinite(values).all():
            raise JobsError(f"{place} gives values that are not finite. Its weights may hold NaN.")
        if model.reading.output == "probabilities" and not lies_within_zero_to_one(values):
            flag = model.output_flag
            raise InputError(
                f"{place} gives values outside 0..1, from {values.min():.4g} to {values.max():.4g}. If they "
                f"are logits, register it with {flag} logits. If they are percentages, greys or classes, or "
                "overshoot after resizing, export the model without that last step."
            )


def _whole(values: Floats) -> Region:
    """All of one normalised crop."""
    _, height, width = values.shape
    return Region(
        box=Box(0, 0, width, height),
        image_size=(width, height),
        read=lambda box: values[:, *box.slices],
    )


def open_predictor(model: Model, device: Device, blobs: Blobs, where: str) -> Predictor:
    """Its channels are counted, and not yet checked against the protocol."""
    file = ModelFile(
        path=blobs.path(model.main_digest),  # this hashes it
        where=where,
        description=model.description,
        threshold=model.threshold,
        size=model.input_size,
        batch_size=model.batch_size,
        files={name: blobs.path(digest) for name, digest in model.reading.files.items()},
        bands=len(model.reading.mean),
    )
    predictor = Predictor(model, file, device)
    log.info("model_loaded", checkpoint=model.checkpoint)
    return predictor


_kept: dict[tuple[str, Device], Predictor] = {}  # oldest first


def load_predictor(model: Model, device: Device, blobs: Blobs, where: str | None = None) -> Predictor:
    for_any_crop = model.model_copy(update={"size": model.input_size})
    key = (for_any_crop.model_dump_json(), device)
    if key in _kept:
        return _kept[key]

    where = where or f"The {model.short_name}"
    predictor = open_predictor(model, device, blobs, where)
    check_channels(model, predictor.channels, where)

    if len(_kept) >= MODELS_KEPT:
        oldest = next(iter(_kept))
        del _kept[oldest]
    _kept[key] = predictor
    return predictor
