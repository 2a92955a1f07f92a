"""Reads from an ONNX graph what it takes and gives, and which other files hold its weights."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from jobs.inference.interface import ADVICE_ON_BANDS
from jobs.inference.onnx_files.schema import model_message
from jobs.inference.outputs import choose_output
from jobs.notes.numbers import counted
from services.errors import InputError
from services.names import is_relative_path

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, TensorProto

Layout = Literal["channels-first", "channels-last"]

MAX_FILE_BYTES = 2 << 30  # protobuf's own limit

# Read as logits, their values would make every pixel the target, since sigmoid(0) is one half.
_GIVES_ZERO_TO_ONE = ("Sigmoid", "HardSigmoid", "Softmax", "Greater", "GreaterOrEqual", "ArgMax")
_KEEPS_THE_SCALE = (
    *("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    *("Resize", "Slice", "Gather", "Split", "Clip", "Round"),
)


def read_model(path: Path, where: str) -> "ModelProto":
    """Its external data is not opened."""
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise InputError(f"{where}: {size:,} bytes is over the limit of {MAX_FILE_BYTES >> 30} GiB.")
    message = model_message()
    refusal = InputError(f"{where}: is truncated, or is not an ONNX model.")
    try:
        model: ModelProto = message.FromString(path.read_bytes())
    except Exception:  # protobuf's own error, which onnx does not offer
        raise refusal from None
    if not model.graph.output:
        raise refusal
    return model


def external_files(model: "ModelProto", where: str) -> list[str]:
    """The files that hold its weights, by their paths from the model's own folder."""
    names = set()
    for tensor in _tensors(model):
        if not tensor.external_data and tensor.data_location != tensor.EXTERNAL:
            continue
        locations = [entry.value for entry in tensor.external_data if entry.key == "location"]
        for location in locations or [""]:
            name = posixpath.normpath(location)
            if not is_relative_path(name) or ".." in location.split("/"):
                raise InputError(
                    f"{where}: keeps {tensor.name} in {location!r}, which is no path inside its folder. "
                    "Export it again, with its external data beside it."
                )
            names.add(name)
    return sorted(names)


def _tensors(message: Any) -> Iterator["TensorProto"]:
    """Every tensor, wherever it is: among the weights, the constants, the subgraphs or the functions."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is None:
            continue
        is_one_message = hasattr(value, "ListFields")
        for part in [value] if is_one_message else value:
            yield from _tensors(part)


def scored_output(graph: "GraphProto", chosen: str | None, where: str) -> str:
    axes = {}
    for output in graph.output:
        tensor = output.type.tensor_type
        axes[output.name] = len(tensor.shape.dim) if tensor.HasField("shape") else None
    return choose_output(axes, chosen, where)


def probability_step(graph: "GraphProto", output: str) -> str | None:
    """The last operation that changes the output's values, if it shows that they are no logits."""
    made_by: dict[str, Any] = {}
    for each in graph.node:
        made_by |= dict.fromkeys(each.output, each)

    # Each node is taken out as it is passed, so that a graph with a loop cannot hold this up.
    node = made_by.pop(output, None)
    while node and node.op_type in _KEEPS_THE_SCALE and node.input:
        node = made_by.pop(node.input[0], None)
    if node and node.op_type in _GIVES_ZERO_TO_ONE:
        return str(node.op_type)
    return None


def declared_layout(graph: "GraphProto", bands: int) -> Layout:
    """Channels are last if the input's shape has them there, and not first."""
    shape = _input_shape(graph)
    if len(shape) != 4 or shape[1] == bands:
        return "channels-first"
    _, second, third, last = shape
    has_other_bands_last = second == third and last not in (0, third)  # as in N×256×256×4
    return "channels-last" if last == bands or has_other_bands_last else "channels-first"


def check_bands(graph: "GraphProto", layout: Layout, bands: int, where: str) -> None:
    shape = _input_shape(graph)
    if len(shape) != 4:
        return
    declared = shape[3] if layout == "channels-last" else shape[1]
    if declared and declared != bands:
        raise InputError(
            f"{where}: takes {counted(declared, 'band')}, read as {layout}, and the crops have {bands}. "
            f"{ADVICE_ON_BANDS}"
        )


def _input_shape(graph: "GraphProto") -> list[int]:
    """An axis of any length is 0. Older exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in graph.initializer}
    for each in graph.input:
        if each.name not in weights:
            return [max(axis.dim_value, 0) for axis in each.type.tensor_type.shape.dim]
    return []


def smallest_model() -> bytes:
    """One that passes a number through, to try a provider with."""
    from onnx import TensorProto, helper

    given, returned = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "probe", [given], [returned])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())
