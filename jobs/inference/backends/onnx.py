"""An ONNX model, with any external data, run by ONNX Runtime and without torch."""

import os
import threading
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from jobs.formats.schema_2 import needs_schema_2
from jobs.inference.batches import in_parts
from jobs.inference.folders import lay_out
from jobs.inference.interface import Backend, Floats, ModelFile, Offer, one_line
from jobs.inference.onnx_files import graphs
from jobs.inference.outputs import with_channel_axis
from jobs.inference.spec import IMAGENET_MEAN, Description, Device
from services.errors import InputError, JobsError
from services.extras import MODULES, are_installed, require_extra
from services.scratch import Scratch

TELEMETRY_VARIABLE = "ORT_DISABLE_TELEMETRY"
CPU_PROVIDER = "CPUExecutionProvider"
CUDA_PROVIDER = "CUDAExecutionProvider"
# TF32 moves pixels across the threshold, and a search by timing may pick other kernels in each process.
_CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
_LOG_FATAL_ONLY = 4
_IMPORTING = threading.Lock()


class Onnx(Description, frozen=True):
    layout: graphs.Layout = needs_schema_2("channels-first")  # of its input


@dataclass(frozen=True)
class Network:
    source: bytes | str  # the one file's bytes, or the path of the main one among several
    scratch: Scratch | None  # which holds those files for as long as the runtime may read them
    session: Any  # onnxruntime ships no types
    output_name: str
    layout: graphs.Layout
    batch_size: int  # the protocol's


def load(file: ModelFile) -> Network:
    entry = file.description
    assert isinstance(entry, Onnx)
    output_name = _check_graph(file, entry)

    scratch = lay_out(file) if entry.main_file else None
    source = f"{scratch.path}/{entry.main_file}" if scratch else file.path.read_bytes()
    try:
        session = _open_session(source, "cpu")
    except Exception as error:  # the runtime's errors share no base class
        raise InputError(f"{file.where}: ONNX Runtime cannot load it: {one_line(error)}") from None
    return Network(source, scratch, session, output_name, entry.layout, file.batch_size)


def _check_graph(file: ModelFile, entry: Onnx) -> str:
    """The checks that come before any runtime sees the file. Returns the name of the scored output."""
    model = graphs.read_model(file.path, file.where)
    for name in graphs.external_files(model, file.where):
        if name not in entry.files:
            raise InputError(
                f"{file.where}: keeps weights in external data, {name}, which the protocol does not pin. "
                "Register it again, with that file beside it."
            )
    graphs.check_bands(model.graph, entry.layout, file.bands, file.where)

    output_name = graphs.scored_output(model.graph, entry.output_name, file.where)
    step = graphs.probability_step(model.graph, output_name)
    if step and entry.output == "logits":
        raise InputError(
            f"{file.where}: ends in {step}, so it gives no logits. Register its output as probabilities, "
            "with --onnx-output."
        )
    return output_name


def _open_session(source: bytes | str, device: Device) -> Any:
    onnxruntime = import_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # there is one process a core
    options.inter_op_num_threads = 1
    options.log_severity_level = _LOG_FATAL_ONLY
    providers: list[object] = [CPU_PROVIDER]
    if device == "cuda":
        options.use_deterministic_compute = True
        providers.insert(0, (CUDA_PROVIDER, _CUDA_OPTIONS))
    session = onnxruntime.InferenceSession(source, options, providers=providers)
    session.disable_fallback()  # or a batch that fails on the GPU would be run on the CPU, unrecorded
    return session


def prepare(network: Network, file: ModelFile, device: Device) -> Network:
    if device == "cpu":
        return network
    session = _open_session(network.source, device)
    if CUDA_PROVIDER not in session.get_providers():
        raise JobsError(f"{file.where}: ONNX Runtime could not start it on the GPU. Give --device cpu.")
    return replace(network, session=session)


def forward(network: Network, batch: Floats) -> Floats:
    """Some files fix their batch size, and get the batch in parts of that size."""
    model_input = network.session.get_inputs()[0]
    declared_size = model_input.shape[0]
    is_fixed = isinstance(declared_size, int) and declared_size > 0

    def run(part: Floats) -> Floats:
        if network.layout == "channels-last":
            part = part.transpose(0, 2, 3, 1)
        feed = {model_input.name: np.ascontiguousarray(part)}
        (output,) = network.session.run([network.output_name], feed)
        return np.asarray(output)

    outputs = in_parts(run, batch, declared_size if is_fixed else network.batch_size)
    return _with_channels_first(outputs, batch.shape[2:], network.layout)


def _with_channels_first(outputs: Floats, pixels: tuple[int, ...], layout: graphs.Layout) -> Floats:
    """The output's shape shows where its channels are. If it fits both ways, they are as in the input."""
    if outputs.ndim != 4:
        return with_channel_axis(outputs)
    fits_first = outputs.shape[2:] == pixels
    fits_last = outputs.shape[1:3] == pixels
    if fits_last and (layout == "channels-last" or not fits_first):
        return outputs.transpose(0, 3, 1, 2)
    return outputs


def describe(offer: Offer) -> dict[str, object]:
    entry: dict[str, Any] = dict(offer.settings)
    if "output" in entry and not are_installed(["onnx"]):
        return entry  # a worker refuses it, if the graph needs more to be said
    require_extra("onnx", "Reading this model")
    where = str(offer.file)
    graph = graphs.read_model(offer.file, where).graph

    output_name = graphs.scored_output(graph, entry.get("output_name"), where)
    if len(graph.output) > 1:
        entry["output_name"] = output_name
    if graphs.probability_step(graph, output_name):
        entry.setdefault("output", "probabilities")
    bands = len(entry.get("mean", IMAGENET_MEAN))
    entry.setdefault("layout", graphs.declared_layout(graph, bands))
    return entry


def files_of(offer: Offer) -> list[str]:
    if not are_installed(["onnx"]):
        return []
    where = str(offer.file)
    external = graphs.external_files(graphs.read_model(offer.file, where), where)
    return [offer.file.name, *external] if external else []


def devices() -> list[Device]:
    return ["cuda", "cpu"] if _can_use_cuda() else ["cpu"]


@cache
def _can_use_cuda() -> bool:
    """The provider is listed wherever it is installed, so a session is tried to see that it has a GPU."""
    if CUDA_PROVIDER not in import_runtime().get_available_providers():
        return False
    try:
        session = _open_session(graphs.smallest_model(), "cuda")
    except Exception:  # such as a library of NVIDIA's that is missing
        return False
    return CUDA_PROVIDER in session.get_providers()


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


BACKEND = Backend(
    name="onnx",
    recognises=lambda path: path.suffix.lower() == ".onnx",
    load=load,
    forward=forward,
    modules=MODULES["onnx"],
    extra="onnx",
    package_versions=lambda: {"onnxruntime": runtime()},
    runtime=runtime,
    description=Onnx,
    describe=describe,
    files_of=files_of,
    devices=devices,
    falls_back_to_cpu=True,
    prepare=prepare,
    wants_planes=lambda entry: entry.layout == "channels-first",
)
