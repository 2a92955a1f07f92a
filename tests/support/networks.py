"""Tiny ONNX graphs in the forms that exporters write. In each, the target is where red is over one half."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BACKGROUND_AND_RED = [[0, 0, 0], [1, 0, 0]], [0, -0.5]


def save_graph(
    path,
    layer=([[1, 0, 0]], [-0.5]),
    *,
    side=32,
    batch="N",
    last_in=False,
    last_out=False,
    softmax=False,
    centred=False,
    others=(),
    **options,
):
    """`layer` has a 1×1 convolution's weights and biases. `others` are outputs that come before `mask`."""
    weights, biases = (np.float32(each) for each in layer)
    channels, bands = weights.shape
    nodes = []

    def then(step, *inputs, **attributes):
        name = f"v{len(nodes)}"
        nodes.append(helper.make_node(step, list(inputs), [name], **attributes))
        return name

    def declared(name, count, last):
        shape = [batch, side, side, count] if last else [batch, count, side, side]
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    value = then("Transpose", "x", perm=[0, 3, 1, 2]) if last_in else "x"
    value = logits = then("Conv", value, "w", "b")
    if centred:
        value = then("Sub", value, then("GlobalAveragePool", value))
    if softmax:
        value = then("Softmax", value, axis=1)
    if last_out:
        value = then("Transpose", value, perm=[0, 2, 3, 1])
    nodes.append(helper.make_node("Identity", [value], ["mask"]))

    outputs = []
    if "opposite" in others:
        nodes.append(helper.make_node("Neg", [logits], ["opposite"]))
        outputs.append(declared("opposite", channels, last=False))
    if "label" in others:
        nodes.append(helper.make_node("Flatten", [then("GlobalAveragePool", logits)], ["label"]))
        outputs.append(helper.make_tensor_value_info("label", TensorProto.FLOAT, [batch, channels]))
    outputs.append(declared("mask", channels, last_out))

    tensors = [numpy_helper.from_array(weights[..., None, None], "w"), numpy_helper.from_array(biases, "b")]
    graph = helper.make_graph(nodes, "red", [declared("x", bands, last_in)], outputs, tensors)
    path.parent.mkdir(exist_ok=True)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path, **options)
