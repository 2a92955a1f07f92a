"""Decides from a model's outputs what each pixel is, and compares that with an earlier record.

| The model            | A pixel is                                                      |
|----------------------|-----------------------------------------------------------------|
| has one channel      | the target where that channel's sigmoid reaches the threshold   |
| has `output_channel` | the target where that channel of the softmax reaches it         |
| has `class_values`   | the class of its highest channel. A tie goes to the first       |

Only a process that runs a model should wait for SciPy, so it is imported where it is used.
"""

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
_ABOVE_ONE = 1.01
_WHITE = 255


def lies_within_zero_to_one(values: Floats) -> bool:
    return bool(values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING)


def look_unlike_logits(outputs: Floats) -> bool:
    """Probabilities do. So does one channel of percentages, greys or classes, which is never negative."""
    if lies_within_zero_to_one(outputs):
        return True
    lowest = outputs.min()
    highest = outputs.max()
    has_one_channel = outputs.shape[1] == 1
    return bool(has_one_channel and 0 <= lowest < highest and _ABOVE_ONE <= highest <= _WHITE)


def channel_probabilities(model: Model, outputs: Floats) -> Floats:
    """From N×K×H×W outputs to probabilities of the same shape."""
    from scipy.special import expit, softmax

    if model.reading.output == "probabilities":
        return outputs
    has_one_channel = outputs.shape[1] == 1
    if has_one_channel or model.reading.activation == "sigmoid":
        return np.asarray(expit(outputs))
    return np.asarray(softmax(outputs, axis=1))


def target_probabilities(model: Model, outputs: Floats) -> Floats:
    """N×H×W, for a model with one target."""
    return channel_probabilities(model, outputs)[:, model.target_channel]


def scored_probabilities(model: Model, outputs: Floats) -> Floats:
    """N×K×H×W for a model with classes, and N×1×H×W for one with a target."""
    if model.class_values:
        return channel_probabilities(model, outputs)
    return target_probabilities(model, outputs)[:, np.newaxis]


def decide(model: Model, outputs: Floats) -> Pixels:
    """From N×K×H×W outputs to N×H×W masks of `model.mask_values`."""
    if model.class_values:
        values = np.array(model.class_values, np.uint8)
        return np.asarray(values[outputs.argmax(axis=1)])
    if model.reading.output == "logits" and outputs.shape[1] == 1:
        is_target = _sigmoid_reaches(outputs[:, 0], model.threshold)
    else:
        is_target = target_probabilities(model, outputs) >= model.threshold
    return np.asarray(is_target, np.uint8)


def _sigmoid_reaches(logits: Floats, threshold: float) -> NDArray[np.bool_]:
    """The same as `expit(logits) >= threshold`. The sigmoid is taken only where its rounding could matter."""
    low = threshold - _ROUNDING
    high = threshold + _ROUNDING
    surely_below = math.log(low / (1 - low)) if low > 0 else -math.inf
    surely_above = math.log(high / (1 - high)) if high < 1 else math.inf

    reaches = logits > surely_above
    is_in_doubt = (logits >= surely_below) & ~reaches
    if is_in_doubt.any():
        from scipy.special import expit

        reaches[is_in_doubt] = expit(logits[is_in_doubt]) >= threshold
    return reaches


def compare_predictions(
    model: Model, names: Sequence[str], outputs: Floats, recorded: Sequence[Pixels]
) -> Rerun:
    """Tells a prediction that other hardware rounded differently from one that was changed."""
    masks = np.stack(recorded)
    differs = decide(model, outputs) != masks
    if model.class_values:
        is_close = _is_near_the_highest(model, outputs, masks)
        distance = "too far from a tie"
    else:
        is_close = _is_at_threshold(model, outputs)
        distance = "too far from the threshold"
    unexplained = (differs & ~is_close).sum(axis=(1, 2))

    faults = []
    for name, pixels in zip(names, unexplained, strict=True):
        if pixels:
            faults.append(
                f"{name}: {pixels:,} pixels of the prediction differ from what the checkpoint "
                f"{model.checkpoint[:12]} gives, {distance} for hardware to explain."
            )
    return Rerun(
        pixels=differs.size,
        differing=int(differs.sum()),
        at_threshold=int((differs & is_close).sum()),
        faults=faults,
    )


def _is_at_threshold(model: Model, outputs: Floats) -> NDArray[np.bool_]:
    threshold_logit = math.log(model.threshold / (1 - model.threshold))
    distances = np.abs(_target_logits(model, outputs) - threshold_logit)
    return np.asarray(distances <= LOGIT_MARGIN)


def _target_logits(model: Model, outputs: Floats) -> Floats:
    """The log odds of the target. They are not taken from rounded probabilities where there are logits."""
    from scipy.special import logit, logsumexp

    own = outputs[:, model.target_channel]
    if model.reading.output == "probabilities":
        return np.asarray(logit(own.clip(0, 1)))
    if outputs.shape[1] == 1 or model.reading.activation == "sigmoid":
        return own
    others = np.delete(outputs, model.target_channel, axis=1)
    return np.asarray(own - logsumexp(others, axis=1))


def _is_near_the_highest(model: Model, outputs: Floats, masks: Pixels) -> NDArray[np.bool_]:
    """Whether the recorded class's own channel all but wins. A tie of two others explains nothing."""
    channels = np.searchsorted(model.mask_values, masks)
    own = np.take_along_axis(outputs, channels[:, np.newaxis], axis=1)[:, 0]
    return np.asarray(outputs.max(axis=1) - own <= LOGIT_MARGIN)
