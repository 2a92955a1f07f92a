"""The studies that `evaluation.py` times: synthetic, georeferenced crops of 320×320, with two reviews."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

import jobs
from jobs.demo.positive_holdout import paint_scenes, write_study
from jobs.inference.spec import Architecture

SIDE = 320
ROLES = ("reference", "candidate")
UNET = Architecture(architecture="Unet", encoder="resnet18")


def convolution(bias):
    """An ONNX model of one 1×1 convolution, which marks what is more blue than red."""
    weights = np.float32([-2, -1, 3]).reshape(1, 3, 1, 1)
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w", "b"], ["y"])],
        "convolution",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", 3, SIDE, SIDE])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["N", 1, SIDE, SIDE])],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(np.float32([bias]), "b")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    return model.SerializeToString()


def write_convolution_study(folder, crops):
    models = {"reference": convolution(-3.0), "candidate": convolution(-2.0)}
    _write_frozen(folder, crops, models, entry={"format": "onnx", "output": "logits"})
    for role in ROLES:
        (folder / f"models/{role}.safetensors").rename(folder / f"models/{role}.onnx")


def write_unet_study(folder, crops):
    """The U-Nets are trained for a few steps, so that their predictions have both classes."""
    import torch
    from safetensors.torch import load

    from jobs.inference.pytorch.networks import assemble
    from jobs.inference.pytorch.training import train

    scenes = list(paint_scenes(1, 12, SIDE))
    images = np.stack([scene.image for scene in scenes])
    masks = np.stack([scene.mask for scene in scenes])
    checkpoints = dict(zip(ROLES, train(UNET, images, masks, [10, 20]), strict=True))
    _write_frozen(folder, crops, checkpoints, entry=UNET.model_dump(exclude_defaults=True))

    batch = torch.zeros(2, 3, SIDE, SIDE)
    for role, checkpoint in checkpoints.items():
        network = assemble(UNET, load(checkpoint), role)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(network, (batch,), folder / f"models/{role}.onnx", dynamo=False)


def _write_frozen(folder, crops, models, entry):
    # The second review defers every eleventh crop.
    selected = next(count for count in range(crops, 2 * crops + 2) if count - (count + 6) // 11 == crops)
    training = list(paint_scenes(1, 12, SIDE))
    write_study(folder, training, list(paint_scenes(2, selected, SIDE)), models)

    protocol = json.loads((folder / "protocol.json").read_text())
    protocol["models"] = dict.fromkeys(ROLES, entry)
    protocol["review_limits"] = {"vertices": 100 * selected, "bytes": 64 << 20}
    (folder / "protocol.json").write_text(json.dumps(protocol))
    jobs.submit(
        "freeze-positive-holdout",
        candidates=folder / "candidates",
        protocol=folder / "protocol.json",
        review=[folder / "review-a.json", folder / "review-b.json"],
        exclude=folder / "training",
        out=folder / "frozen",
        store=folder / "store",
        broker=False,
        config=False,
    )


if __name__ == "__main__":
    write_study_of = {"convolution": write_convolution_study, "unet": write_unet_study}[sys.argv[1]]
    write_study_of(Path.cwd(), int(sys.argv[2]))
