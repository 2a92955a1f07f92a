"""One ONNX file, run by ONNX Runtime on the CPU and without torch."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jobs.inference.batches import pad_batch
from jobs.inference.extras import MODULES, require_extra
from jobs.inference.interface import Backend, Floats, ModelFile, Offer, one_line
from services.errors import InputError

if TYPE_CHECKING:
    from onnx import GraphProto, TensorProto

MAX_FILE_BYTES = 2 << 30  # protobuf's own limit
TELEMETRY_VARIABLE = "ORT_DISABLE_TELEMETRY"
_LOG_FATAL_ONLY = 4
_IMPORTING = threading.Lock()

# Read as logits, their values would make every pixel the target, since sigmoid(0) is one half.
_GIVES_ZERO_TO_ONE = ("Sigmoid", "HardSigmoid", "Softmax", "Greater", "GreaterOrEqual", "ArgMax")
_KEEPS_THE_SCALE = (
    *("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    *("Resize", "Slice", "Gather", "Split", "Clip", "Round"),
)


@dataclass(frozen=True)
class Network:
    session: Any  # onnxruntime ships no types
    batch_size: int  # the protocol's


def load(file: ModelFile) -> Network:
    data = _read_file(file.path, file.where)
    step = _probability_step(_read_graph(data, file.where))
    if step and file.description and file.description.output == "logits":
        raise InputError(
            f"{file.where}: ends in {step}, so it gives no logits. Register its output as probabilities, "
            "with --onnx-output."
        )

    onnxruntime = import_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # there is one process a core
    options.inter_op_num_threads = 1
    options.log_severity_level = _LOG_FATAL_ONLY
    try:
        session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no base class
        raise InputError(f"{file.where}: ONNX Runtime cannot load it: {one_line(error)}") from None
    return Network(session, file.batch_size)


def forward(network: Network, batch: Floats) -> Floats:
    """Some files fix their batch size, and get the batch in parts of that size."""
    model_input = network.session.get_inputs()[0]
    declared_size = model_input.shape[0]
    is_fixed = isinstance(declared_size, int) and declared_size > 0
    part_size = declared_size if is_fixed else network.batch_size

    parts = []
    for start in range(0, len(batch), part_size):
        part = pad_batch(batch[start : start + part_size], part_size)
        (output,) = network.session.run(None, {model_input.name: np.ascontiguousarray(part)})
        parts.append(output)

    outputs = np.concatenate(parts)[: len(batch)]
    if outputs.ndim == 3:  # it was exported with no axis for its one class
        return outputs[:, np.newaxis]
    return outputs


def describe(offer: Offer) -> dict[str, object]:
    entry = dict(offer.settings)
    if "output" not in entry:
        require_extra("onnx")
        where = str(offer.file)
        graph = _read_graph(_read_file(offer.file, where), where)
        if _probability_step(graph):
            entry["output"] = "probabilities"
    return entry


def runtime() -> str:
    return str(import_runtime().__version__)


@cache
def import_runtime() -> Any:
    """ONNX Runtime, with its telemetry off. Nothing else may import it.

    It reads the variable once, as it is imported. So the caller's environment can be put back afterwards.
    """
    with _IMPORTING:
        before = os.environ.get(TELEMETRY_VARIABLE)
        os.environ[TELEMETRY_VARIABLE] = "1"
        try:
            import onnxruntime
        finally:
            if before is None:
                del os.environ[TELEMETRY_VARIABLE]
            else:
                os.environ[TELEMETRY_VARIABLE] = before
    onnxruntime.disable_telemetry_events()  # all that can be done where a notebook had imported it already
    return onnxruntime


def _read_file(path: Path, where: str) -> bytes:
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise InputError(f"{where}: {size:,} bytes is over the limit of {MAX_FILE_BYTES >> 30} GiB.")
    return path.read_bytes()


def _read_graph(data: bytes, where: str) -> "GraphProto":
    """The checks that come before any runtime sees the file."""
    import onnx

    try:
        model = onnx.load_model_from_string(data)
    except Exception:  # protobuf's own error, which onnx does not offer
        raise InputError(f"{where}: is truncated, or is not an ONNX model.") from None

    for tensor in _tensors(model):
        if tensor.external_data or tensor.data_location == tensor.EXTERNAL:
            raise InputError(
                f"{where}: keeps weights in external data, which its hash does not pin. "
                "Save it as one file: `onnx.save(onnx.load(OLD), NEW)`."
            )
    outputs = len(model.graph.output)
    if outputs != 1:
        raise InputError(f"{where}: has {outputs} outputs. Export it with the one mask alone.")
    return model.graph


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


def _probability_step(graph: "GraphProto") -> str | None:
    """The last operation that changes the values, if it shows that the output is no logit."""
    made_by: dict[str, Any] = {}
    for each in graph.node:
        made_by |= dict.fromkeys(each.output, each)

    # Each node is taken out as it is passed, so that a graph with a loop cannot hold this up.
    node = made_by.pop(graph.output[0].name, None)
    while node and node.op_type in _KEEPS_THE_SCALE and node.input:
        node = made_by.pop(node.input[0], None)
    if node and node.op_type in _GIVES_ZERO_TO_ONE:
        return str(node.op_type)
    return None


BACKEND = Backend(
    name="onnx",
    recognises=lambda path: path.suffix.lower() == ".onnx",
    load=load,
    forward=forward,
    modules=MODULES["onnx"],
    extra="onnx",
    package_versions=lambda: {"onnxruntime": runtime()},
    runtime=runtime,
    describe=describe,
)
