"""Telling a prediction that other hardware rounded differently from one that was changed."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jobs.formats.crops import Pixels
from jobs.inference.spec import ModelSettings
from jobs.runtime.job import Rerun

LOGIT_MARGIN = 1e-3  # other float32 kernels move a logit by about 1e-5


def compare_predictions(
    model: ModelSettings,
    names: Sequence[str],
    logits: NDArray[np.float32],
    repeated: Pixels,
    recorded: Sequence[Pixels],
) -> Rerun:
    differs = repeated != np.stack(recorded)
    is_close = np.abs(logits - math.log(model.threshold / (1 - model.threshold))) <= LOGIT_MARGIN
    faults = [
        f"{name}: {pixels:,} pixels of the prediction differ from what the checkpoint "
        f"{model.checkpoint[:12]} gives, too far from the threshold for hardware to explain."
        for name, pixels in zip(names, (differs & ~is_close).sum(axis=(1, 2)), strict=True)
        if pixels
    ]
    return Rerun(differs.size, int(differs.sum()), int((differs & is_close).sum()), faults)
