"""Reads a file that `torch.save` wrote, without ever running code from it.

A trainer saves more than weights: Lightning adds hyper-parameters and callbacks, which hold paths, enums
and objects of other libraries. torch's safe reader refuses a file that names any such class. So each name
is given a stand-in that does nothing, and the class itself is neither imported nor called.
"""

import pickle
import warnings
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from torch.torch_version import TorchVersion

from jobs.inference.pytorch.archives import is_exported_program, is_torchscript
from services.errors import InputError

CONVERT = (
    "Where you trust it, load it, save its weights with `safetensors.torch.save_model(model, PATH)`, "
    "and describe the network under `models` in the protocol."
)


class Unread(list[object]):
    """Stands for an object that was not rebuilt. It is a list, since a pickle may append to it."""

    def __init__(self, *_: object) -> None:
        super().__init__()

    def __setstate__(self, _: object) -> None:
        pass

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)  # it may be a dict's key


class _PlainDict:
    """Stands for another library's kind of dict. torch's reader puts items into none but Python's own."""

    def __new__(cls, *_: object) -> Any:
        return OrderedDict()


def _unread_attribute(*_: object) -> type[Unread]:
    """Stands for `getattr`, by which a pickle names a method that it then calls."""
    return Unread


def unpickle(path: Path, where: str) -> Any:
    if TorchVersion(torch.__version__) < "2.10":
        raise InputError(
            f"{where}: torch {torch.__version__} cannot read a pickle safely (CVE-2026-24747). "
            "Install torch 2.10 or later, or use safetensors."
        )
    _refuse_programs(path, where)
    try:
        with warnings.catch_warnings(action="ignore"), torch.serialization.safe_globals(_stand_ins(path)):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except MemoryError:
        raise
    except Exception as error:  # a damaged pickle can fail in any way at all
        if isinstance(error, pickle.UnpicklingError) and _is_about_objects(str(error)):
            raise _holds_objects(where) from None
        raise InputError(
            f"{where}: is truncated, or is neither safetensors nor a torch checkpoint."
        ) from None
    if isinstance(content, Unread):  # such as a whole module
        raise _holds_objects(where)
    return content


def _stand_ins(path: Path) -> list[Any]:
    # A config that records `torch.__version__` holds this harmless subclass of str.
    allowed: list[Any] = [TorchVersion]
    if not zipfile.is_zipfile(path):  # torch cannot list the names in its format of before 1.6
        return allowed
    with torch.serialization.safe_globals(allowed):
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    for name in names:
        if name == "builtins.getattr":
            allowed += [(_unread_attribute, name), Unread]
        elif name.lower().endswith("dict"):
            allowed.append((_PlainDict, name))
        else:
            allowed.append((Unread, name))
    return allowed


def _is_about_objects(complaint: str) -> bool:
    return any(words in complaint for words in ("GLOBAL", "Can only", "Trying to call"))


def _holds_objects(where: str) -> InputError:
    return InputError(f"{where}: holds pickled Python objects, which can run code. {CONVERT}")


def _refuse_programs(path: Path, where: str) -> None:
    advice = f"Register it with --trust-model. {CONVERT}"
    if is_exported_program(path):
        raise InputError(f"{where}: is an exported program (.pt2), which can run code. {advice}")
    if is_torchscript(path):
        raise InputError(f"{where}: is TorchScript, which can run code. {advice}")
