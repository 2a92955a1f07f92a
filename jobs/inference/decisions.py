"""Decides from a model's outputs which pixels are the target, and compares that with an earlier record."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jobs.formats.crops import Pixels
from jobs.inference.interface import Floats
from jobs.inference.model import Model
from jobs.runtime.job import Rerun

LOGIT_MARGIN = 1e-3  # other float32 kernels move a logit by about 1e-5
_ROUNDING = 1e-6  # a runtime's sigmoid can pass 1 by a bit


def lies_within_zero_to_one(values: Floats) -> bool:
    return bool(values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING)


def decide(model: Model, outputs: Floats) -> Pixels:
    """From N×K×H×W outputs to N×H×W masks of 0 and 1."""
    from scipy.special import expit  # only a process that runs a model should wait for SciPy

    values = outputs[:, 0]
    probabilities = expit(values) if model.reading.output == "logits" else values
    is_target = probabilities >= model.threshold
    return np.asarray(is_target, np.uint8)


def compare_predictions(
    model: Model, names: Sequence[str], outputs: Floats, recorded: Sequence[Pixels]
) -> Rerun:
    """Tells a prediction that other hardware rounded differently from one that was changed."""
    differs = decide(model, outputs) != np.stack(recorded)
    is_close = _is_at_threshold(model, outputs)
    unexplained = (differs & ~is_close).sum(axis=(1, 2))

    faults = []
    for name, pixels in zip(names, unexplained, strict=True):
        if pixels:
            faults.append(
                f"{name}: {pixels:,} pixels of the prediction differ from what the checkpoint "
                f"{model.checkpoint[:12]} gives, too far from the threshold for hardware to explain."
            )
    return Rerun(
        pixels=differs.size,
        differing=int(differs.sum()),
        at_threshold=int((differs & is_close).sum()),
        faults=faults,
    )


def _is_at_threshold(model: Model, outputs: Floats) -> NDArray[np.bool_]:
    from scipy.special import logit

    values = outputs[:, 0]
    logits = values if model.reading.output == "logits" else logit(values.clip(0, 1))
    threshold_logit = math.log(model.threshold / (1 - model.threshold))
    return np.asarray(np.abs(logits - threshold_logit) <= LOGIT_MARGIN)
