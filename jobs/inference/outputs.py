"""Chooses, among all that a model returns, the output that has a value for each pixel."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jobs.inference.interface import Floats, ModelFile
from jobs.inference.spec import Description
from services.errors import InputError

AXES_OF_A_MASK = 3  # N×H×W. With channels it has one more


def choose_output(axes: Mapping[str, int | None], chosen: str | None, where: str) -> str:
    """`axes` has the number of each output's axes, or None where the model does not say."""
    names = ", ".join(axes)
    if chosen is not None:
        if chosen not in axes:
            raise InputError(f"{where}: has no --output-name {chosen}. Its outputs are: {names}.")
        return chosen
    if len(axes) == 1:
        return next(iter(axes))

    masks = [name for name, count in axes.items() if count is None or count >= AXES_OF_A_MASK]
    if len(masks) == 1:
        return masks[0]
    if not masks:
        raise InputError(f"{where}: has no output with a value for each pixel. Its outputs are: {names}.")
    raise InputError(
        f"{where}: has {len(masks)} outputs that could be the mask: {', '.join(masks)}. "
        f"Say which is scored, as in --output-name {masks[0]}"
    )


def per_pixel_output(returned: Any, file: ModelFile) -> Floats:
    """N×K×H×W, from a tensor or an array, or from a dict or a tuple of them."""
    assert isinstance(file.description, Description)
    outputs = _by_name(returned)
    axes = {name: getattr(output, "ndim", 0) for name, output in outputs.items()}
    output = outputs[choose_output(axes, file.description.output_name, file.where)]

    is_tensor = hasattr(output, "detach")  # a user's function need not have torch
    if is_tensor:
        output = output.detach().float().cpu().numpy()
    return with_channel_axis(np.array(output, np.float32))  # a copy, since the model may use its own again


def _by_name(returned: Any) -> dict[str, Any]:
    """The items of a tuple are named 0, 1 and so on."""
    if isinstance(returned, Mapping):
        return {str(name): output for name, output in returned.items()}
    if isinstance(returned, tuple | list):
        return {str(index): output for index, output in enumerate(returned)}
    return {"0": returned}


def with_channel_axis(outputs: Floats) -> Floats:
    """A model with one channel may have no axis for it."""
    if outputs.ndim == AXES_OF_A_MASK:
        return outputs[:, np.newaxis]
    return outputs
