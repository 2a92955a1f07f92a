"""Turns crops into the batch that a network takes."""

from collections.abc import Callable, Sequence

import numpy as np

from jobs.formats.bands import Imagery
from jobs.inference.interface import Floats


def normalise(images: Sequence[Imagery], mean: Sequence[float], std: Sequence[float]) -> Floats:
    """N×C×H×W in float32: each value less its band's mean, over its band's deviation.

    8-bit RGB is divided by 255 first. A gap in kept bands gets the mean, since NaN or -9999 would spread
    through a network to the pixels around it.

    In memory the channels stay last, which is the order that torch's tuned networks want.
    """
    pixels = np.stack(images).astype(np.float32)
    # A whole row of means at once is several times as quick as three values at a time.
    width = pixels.shape[2]
    row_of_means = np.tile(np.array(mean, np.float32), (width, 1))
    row_of_deviations = np.tile(np.array(std, np.float32), (width, 1))

    is_rgb = images[0].dtype == np.uint8
    if is_rgb:
        pixels /= 255
    pixels -= row_of_means
    pixels /= row_of_deviations
    if not is_rgb:
        pixels[np.isnan(pixels)] = 0
    return pixels.transpose(0, 3, 1, 2)


def normalise_planes(images: Sequence[Imagery], mean: Sequence[float], std: Sequence[float]) -> Floats:
    """The same values as `normalise`, with each band in one piece of memory, as ONNX Runtime wants them."""
    height, width, bands = images[0].shape
    batch = np.empty((len(images), bands, height, width), np.float32)
    for image, planes in zip(images, batch, strict=True):
        is_rgb = image.dtype == np.uint8
        for band, plane in enumerate(planes):
            plane[:] = image[:, :, band]
            if is_rgb:
                plane /= 255
            plane -= np.float32(mean[band])
            plane /= np.float32(std[band])
            if not is_rgb:
                plane[np.isnan(plane)] = 0
    return batch


def pad_batch(batch: Floats, size: int) -> Floats:
    """Repeats the last crop of a short batch, so that every crop meets the same kernels."""
    missing = size - len(batch)
    if missing <= 0:
        return batch
    count, channels, height, width = batch.shape
    padded = np.empty_like(batch, shape=(size, channels, height, width))  # in the same order in memory
    padded[:count] = batch
    padded[count:] = batch[-1]
    return padded


def in_parts(run: Callable[[Floats], Floats], batch: Floats, part_size: int) -> Floats:
    """The outputs of a network that is only ever given batches of one size."""
    outputs = []
    for start in range(0, len(batch), part_size):
        part = batch[start : start + part_size]
        output = run(pad_batch(part, part_size))
        if len(output) != part_size:
            raise ValueError(f"it gives the shape {output.shape} for a batch of {part_size}.")
        outputs.append(output[: len(part)])
    return outputs[0] if len(outputs) == 1 else np.concatenate(outputs)
