"""The protobuf message that an ONNX file holds, without the rest of the `onnx` package.

Importing the package registers a dozen small number types with NumPy, which takes over half a second in every
process that loads a model. Reading a graph needs none of them.
"""

import importlib.util
from functools import cache
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnx import ModelProto

_GENERATED = "onnx.onnx_ml_pb2"


@cache
def model_message() -> "type[ModelProto]":
    package = importlib.util.find_spec("onnx")
    spec = package and PathFinder.find_spec(_GENERATED, package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {_GENERATED!r}")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)  # protobuf gives the package the same classes, if it is imported later
    message: type[ModelProto] = module.ModelProto
    return message
