"""Loads and runs TorchScript and exported programs. Even loading one can run its code."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.export.passes import move_to_device_pass

from jobs.inference.batches import in_parts
from jobs.inference.interface import Floats, ModelFile, one_line
from jobs.inference.outputs import per_pixel_output
from jobs.inference.pytorch.devices import make_repeatable
from jobs.inference.spec import Device
from services.errors import InputError


@dataclass(frozen=True)
class Program:
    module: Any
    file: ModelFile
    batch_size: int  # the only one that it is ever given
    exported: torch.export.ExportedProgram | None = None
    device: Device = "cpu"


def load_torchscript(file: ModelFile) -> Program:
    try:
        with warnings.catch_warnings(action="ignore"):  # torch would have its users move to torch.export
            module = torch.jit.load(file.path, map_location="cpu")  # type: ignore[no-untyped-call]
    except MemoryError:
        raise
    except Exception as error:  # a damaged archive can fail in any way at all
        raise _unloadable(file, error) from None
    return Program(module.eval(), file, file.batch_size)


def load_exported(file: ModelFile) -> Program:
    logging.getLogger("torch.export").setLevel(logging.ERROR)  # it logs a traceback before it raises
    try:
        # As a stream, since torch goes by the suffix of a path, and a stored copy has none.
        with warnings.catch_warnings(action="ignore"), file.path.open("rb") as stream:
            exported = move_to_device_pass(torch.export.load(stream), "cpu")
            module = exported.module()
    except MemoryError:
        raise
    except Exception as error:
        raise _unloadable(file, error) from None
    return Program(module, file, _fixed_batch_size(exported) or file.batch_size, exported)


def _unloadable(file: ModelFile, error: Exception) -> InputError:
    return InputError(f"{file.where}: torch {torch.__version__} cannot load it: {one_line(error)}")


def _fixed_batch_size(exported: torch.export.ExportedProgram) -> int | None:
    for node in exported.graph.find_nodes(op="placeholder"):
        if node.name in exported.graph_signature.user_inputs:
            shape: Sequence[Any] = getattr(node.meta["val"], "shape", ())
            is_fixed = len(shape) > 0 and isinstance(shape[0], int)
            return shape[0] if is_fixed else None
    return None


def move(program: Program, device: Device) -> Program:
    make_repeatable()
    if device == "cpu":
        return program
    if program.exported:  # its graph names a device of its own, which `to` would leave
        module = move_to_device_pass(program.exported, device).module()
    else:
        module = program.module.to(device)
    return replace(program, module=module, device=device)


def forward(program: Program, batch: Floats) -> Floats:
    def run(part: Floats) -> Floats:
        tensor = torch.from_numpy(np.ascontiguousarray(part)).to(program.device)
        # The optimising executor changes its kernels after a few calls, and so the last bits.
        with torch.no_grad(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            return per_pixel_output(program.module(tensor), program.file)

    return in_parts(run, batch, program.batch_size)
