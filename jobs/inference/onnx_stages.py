"""The two stages of an ONNX model. They are on the `gpu` queue, whose workers have the model libraries."""

from importlib import metadata

from pydantic import BaseModel

from jobs.formats.crops import encode_png
from jobs.inference.comparison import compare_predictions
from jobs.inference.extras import require_extra
from jobs.inference.spec import OnnxModel
from jobs.inference.stages import Crop, Predicted, batch_label, images_of, masks_of
from jobs.runtime import Stage
from jobs.runtime.job import Rerun, UnsuitableWorkerError
from services.blobs import Blobs


class LoadOnnx(BaseModel, frozen=True):
    checkpoint_name: str  # for messages
    model: OnnxModel


class LoadedOnnx(BaseModel, frozen=True):
    runtime: str
    package_versions: dict[str, str]


class OnnxBatch(BaseModel, frozen=True):
    model: OnnxModel
    runtime: str  # so that the results of two releases never mix
    crops: list[Crop]


def load(shard: LoadOnnx, blobs: Blobs) -> LoadedOnnx:
    require_extra("onnx")
    from jobs.inference.onnx_predictor import RUNTIME, load_onnx

    load_onnx(shard.model, blobs, shard.checkpoint_name)
    versions = {name: metadata.version(name) for name in ("numpy", "pillow")}
    return LoadedOnnx(runtime=RUNTIME, package_versions={"onnxruntime": RUNTIME, **versions})


def predict(shard: OnnxBatch, blobs: Blobs) -> Predicted:
    require_extra("onnx")
    from jobs.inference.onnx_predictor import RUNTIME, load_onnx

    if shard.runtime != RUNTIME:
        raise UnsuitableWorkerError(
            f"The run began with ONNX Runtime {shard.runtime}, and a worker has {RUNTIME}."
        )
    images, names = images_of(shard.crops, shard.model, blobs), [crop.name for crop in shard.crops]
    _, masks = load_onnx(shard.model, blobs).predict(images, names)
    return Predicted(masks=[blobs.put(encode_png(mask)) for mask in masks])


def repeat(shard: OnnxBatch, recorded: Predicted, blobs: Blobs) -> Rerun:
    """Predict again with this machine's runtime, whatever made the record, and compare pixel by pixel."""
    require_extra("onnx")
    from jobs.inference.onnx_predictor import load_onnx

    names = [crop.name for crop in shard.crops]
    logits, masks = load_onnx(shard.model, blobs).predict(images_of(shard.crops, shard.model, blobs), names)
    return compare_predictions(
        shard.model, names, logits, masks, masks_of(recorded, names, shard.model, blobs)
    )


LOAD_ONNX = Stage(
    "load-onnx",
    version=1,
    arguments=LoadOnnx,
    result=LoadedOnnx,
    compute=load,
    queue="gpu",
    label=lambda shard: shard.checkpoint_name,
    checks_input=True,
    once_per_run=True,
    recorded=True,
)
INFER_ONNX = Stage(
    "infer-onnx",
    version=1,
    arguments=OnnxBatch,
    result=Predicted,
    compute=predict,
    queue="gpu",
    label=lambda shard: batch_label(shard.model, shard.crops),
    recorded=True,
    rerun=repeat,
)
