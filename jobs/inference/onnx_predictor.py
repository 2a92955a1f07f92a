"""Images to masks with ONNX Runtime, on the CPU and without torch."""

from collections.abc import Sequence

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from scipy.special import expit, logit

from jobs.formats.crops import Pixels
from jobs.inference.onnx_graph import probability_step, read_graph
from jobs.inference.spec import MODELS_KEPT, OnnxModel
from services.blobs import Blobs
from services.errors import InputError, JobsError
from services.logging import log

Floats = NDArray[np.float32]

RUNTIME: str = onnxruntime.__version__
_ROUNDING = 1e-6  # the runtime's sigmoid can pass 1 by a bit
_FATAL_ONLY = 4


class OnnxPredictor:
    def __init__(self, model: OnnxModel, data: bytes, where: str) -> None:
        self._model = model
        if (step := probability_step(read_graph(data, where))) and model.description.output == "logits":
            raise InputError(
                f"{where}: ends in {step}, so it gives no logits. Register its output as probabilities."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # one process a core
        options.log_severity_level = _FATAL_ONLY
        width, height = model.size
        try:
            self._session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
            self._input = self._session.get_inputs()[0]
            fixed = self._input.shape[0]
            self._batch_size = fixed if isinstance(fixed, int) and fixed > 0 else model.batch_size
            shape = self._run([np.zeros((height, width, 3), np.uint8)]).shape[1:]
        except Exception as error:  # the runtime's errors share no base class
            reason = " ".join(str(error).split())[:300]
            raise InputError(
                f"{where}: cannot take float32 crops of the shape (N, 3, {height}, {width}): {reason}"
            ) from None
        if shape not in ((1, height, width), (height, width)):
            raise InputError(f"{where}: gives the shape {shape} for a crop, not one value for each pixel.")

    def _run(self, images: Sequence[Pixels]) -> Floats:
        # A short batch is padded, so that every crop meets the same kernels.
        padded = np.stack([*images, *[images[-1]] * (self._batch_size - len(images))])
        described = self._model.description
        mean, std = (np.array(each, np.float32) for each in (described.mean, described.std))
        batch = ((padded.astype(np.float32) / 255 - mean) / std).transpose(0, 3, 1, 2)
        (output,) = self._session.run(None, {self._input.name: np.ascontiguousarray(batch)})
        return np.asarray(output[: len(images)], np.float32)

    def predict(self, images: Sequence[Pixels], names: Sequence[str]) -> tuple[Floats, Pixels]:
        """The logits and the masks."""
        starts = range(0, len(images), self._batch_size)
        outputs = np.concatenate([self._run(images[start : start + self._batch_size]) for start in starts])
        outputs = outputs.reshape(len(images), *self._model.size[::-1])
        gives_logits = self._model.description.output == "logits"
        for name, each in zip(names, outputs, strict=True):
            place = f"{name}: the model {self._model.checkpoint[:12]}"
            if not np.isfinite(each).all():
                raise JobsError(f"{place} gives values that are not finite. Its weights may hold NaN.")
            if not gives_logits and np.abs(each - 0.5).max() > 0.5 + _ROUNDING:
                raise InputError(f"{place} gives values outside 0..1. Register its output as logits.")
        logits, chances = (outputs, expit(outputs)) if gives_logits else (logit(outputs.clip(0, 1)), outputs)
        return logits, (chances >= self._model.threshold).astype(np.uint8)


_kept: dict[str, OnnxPredictor] = {}


def load_onnx(model: OnnxModel, blobs: Blobs, where: str | None = None) -> OnnxPredictor:
    key = model.model_dump_json()
    if key not in _kept:
        where = where or f"The model {model.checkpoint[:12]}"
        predictor = OnnxPredictor(model, blobs.read(model.checkpoint), where)  # hashes it first
        if len(_kept) >= MODELS_KEPT:
            del _kept[next(iter(_kept))]
        _kept[key] = predictor
        log.info("model_loaded", checkpoint=model.checkpoint)
    return _kept[key]
