"""Tiny ONNX networks for any number of bands, and synthetic rasters to give them."""

import numpy as np
import onnx
import rasterio
from onnx import TensorProto, helper, numpy_helper

UTM = {"crs": "EPSG:25832", "transform": rasterio.Affine(10, 0, 420_000, 0, -10, 5_600_000)}


def save_convolution(path, kernel):
    """`kernel` is channels × bands × side × side. A window's edge is padded with zeros, as a U-Net's is."""
    channels, bands, side, _ = np.shape(kernel)
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["y"], pads=[side // 2] * 4)],
        "convolution",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", bands, "H", "W"])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["N", channels, "H", "W"])],
        [numpy_helper.from_array(np.float32(kernel), "w")],
    )
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)


def convolve(kernel, values):
    """The same network, in NumPy."""
    side = kernel.shape[-1]
    _, height, width = values.shape
    padded = np.pad(values, ((0, 0), (side // 2,) * 2, (side // 2,) * 2))
    total = np.zeros((len(kernel), height, width))
    for down in range(side):
        for across in range(side):
            shifted = padded[:, down : down + height, across : across + width]
            total += np.einsum("kc,chw->khw", kernel[:, :, down, across], shifted)
    return total


def save_bands(path, values, names=None, **profile):
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    shape = {"count": count, "height": height, "width": width, "dtype": values.dtype}
    with rasterio.open(path, "w", driver="GTiff", **shape, **(UTM | profile)) as raster:
        raster.write(values)
        if names:
            raster.descriptions = names
