"""A synthetic scene of four bands, and a small ONNX network that tells its three kinds of ground apart."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from services.extras import require_extra

HEIGHT = 600
WIDTH = 900
NOISE = 350

# Blue, green, red and near infrared, as reflectance times 10,000. A row is water, forest or bare soil.
SPECTRA = np.array([[900, 800, 600, 400], [500, 800, 500, 3400], [1300, 1600, 2000, 2500]])
MEAN = 1500
DEVIATION = 1000

OPTIONS = f"""\
# The scene and the model are synthetic.
[map]
raster = "scene.tif"
model = "land-cover=model.onnx"
bands = "all"
mean = "{MEAN},{MEAN},{MEAN},{MEAN}"
std = "{DEVIATION},{DEVIATION},{DEVIATION},{DEVIATION}"
class = ["water=1", "forest=2", "bare soil=3"]
window = 128
stride = 96
"""


def _scene() -> NDArray[np.uint16]:
    """Lakes lie low, and bare soil high. One corner is outside the satellite's swath."""
    random = np.random.default_rng(0)
    heights = gaussian_filter(random.normal(size=(HEIGHT, WIDTH)), 22)
    kinds = np.digitize(heights, np.quantile(heights, [0.2, 0.7]))
    values = SPECTRA[kinds] + random.normal(0, NOISE, (HEIGHT, WIDTH, 4))
    values = values.clip(1, None).astype(np.uint16)

    rows, columns = np.indices((HEIGHT, WIDTH))
    values[rows + 3 * columns < HEIGHT] = 0
    return np.asarray(np.moveaxis(values, -1, 0))


def write_scene(path: Path, scene: NDArray[np.uint16]) -> None:
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        count=4,
        height=scene.shape[1],
        width=scene.shape[2],
        dtype="uint16",
        nodata=0,
        crs="EPSG:32632",
        transform=rasterio.Affine(10, 0, 500_000, 0, -10, 5_400_000),
    ) as raster:
        raster.write(scene)


def write_model(path: Path) -> None:
    """One convolution, whose highest channel is the spectrum nearest to the mean of 3×3 pixels."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    spectra = ((SPECTRA - MEAN) / DEVIATION).astype(np.float32)
    weights = np.tile(spectra[:, :, np.newaxis, np.newaxis] / 9, (1, 1, 3, 3))
    biases = -(spectra**2).sum(axis=1) / 2
    graph = helper.make_graph(
        [helper.make_node("Conv", ["bands", "weights", "biases"], ["logits"], pads=[1, 1, 1, 1])],
        "land-cover",
        [helper.make_tensor_value_info("bands", TensorProto.FLOAT, ["N", 4, "H", "W"])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["N", 3, "H", "W"])],
        [numpy_helper.from_array(weights, "weights"), numpy_helper.from_array(biases, "biases")],
    )
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)


def demo(folder: Path) -> Iterator[list[str]]:
    require_extra("onnx", "This demo")
    write_scene(folder / "scene.tif", _scene())
    write_model(folder / "model.onnx")
    (folder / "jobs.toml").write_text(OPTIONS, encoding="utf-8")
    yield ["map", "--out", "map"]
