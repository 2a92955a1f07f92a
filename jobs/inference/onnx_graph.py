"""Checks of an ONNX file that come before any runtime sees it."""

from collections.abc import Iterator
from typing import Any

import onnx

from services.errors import InputError

_KEEPS_THE_SCALE = (
    *("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    *("Resize", "Slice", "Gather", "Split", "Clip", "Round"),
)
# Read as logits, their values would make every pixel the target, since sigmoid(0) is one half.
_GIVES_ZERO_TO_ONE = ("Sigmoid", "HardSigmoid", "Softmax", "Greater", "GreaterOrEqual", "ArgMax")


def _tensors(message: Any) -> Iterator[onnx.TensorProto]:
    """Wherever they are: weights, constants, subgraphs and functions."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(part)


def read_graph(data: bytes, where: str) -> onnx.GraphProto:
    try:
        model = onnx.load_model_from_string(data)
    except Exception:  # protobuf's own error, which onnx does not offer
        raise InputError(f"{where}: is truncated, or is not an ONNX model.") from None
    if any(each.external_data or each.data_location == each.EXTERNAL for each in _tensors(model)):
        raise InputError(
            f"{where}: keeps weights in external data, which its hash does not pin. Save it as one file: "
            "`onnx.save(onnx.load(OLD), NEW)`."
        )
    if len(model.graph.output) != 1:
        raise InputError(
            f"{where}: has {len(model.graph.output)} outputs. Export it with the one mask alone."
        )
    return model.graph


def probability_step(graph: onnx.GraphProto) -> str | None:
    """The last operation, if it shows that the output is no logit."""
    made_by = {name: node for node in graph.node for name in node.output}
    node = made_by.pop(graph.output[0].name, None)
    while node and node.op_type in _KEEPS_THE_SCALE and node.input:
        node = made_by.pop(node.input[0], None)
    return node.op_type if node and node.op_type in _GIVES_ZERO_TO_ONE else None
