"""A function in the user's own Python file, with the files that it reads. It needs the user's trust.

The function takes a normalised N×C×H×W float32 array. It runs in a private folder that holds copies of
the pinned files and nothing else, so that a file which was not pinned is missed at once.
"""

import contextlib
import importlib.util
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from pydantic import Field

from jobs.formats.documents import nearest
from jobs.inference.batches import in_parts
from jobs.inference.folders import lay_out
from jobs.inference.interface import Backend, Floats, ModelFile, Offer, one_line
from jobs.inference.outputs import per_pixel_output
from jobs.inference.spec import FileName, NewerDescription, PinnedFiles
from services.errors import InputError

MODULE_NAME = "holdout_jobs_model"  # the file's own name may be a library's
_ONE_AT_A_TIME = threading.Lock()  # the working folder and the modules belong to the whole process


class Function(NewerDescription, frozen=True):
    function: str = Field(default="predict", pattern=r"^[^\W\d]\w*$")
    main_file: FileName
    files: PinnedFiles

    @property
    def summary(self) -> str:
        return f"The function {self.function} of {self.main_file}, giving {self.output}"


class UserCode:
    def __init__(self, file: ModelFile, entry: Function) -> None:
        self._file = file
        self._scratch = lay_out(file)
        self._modules: dict[str, ModuleType] = {}
        with self._in_its_folder():
            module = self._import(entry.main_file)

        self._function: Any = getattr(module, entry.function, None)
        if not callable(self._function):
            raise InputError(
                f"{file.where}: defines no function {entry.function!r}."
                f"{nearest(entry.function, vars(module))} Name one as in --model ROLE=FILE.py:FUNCTION."
            )

    def forward(self, batch: Floats) -> Floats:
        return in_parts(self._call, batch, self._file.batch_size)

    def _call(self, batch: Floats) -> Floats:
        with self._in_its_folder():
            returned = self._function(np.array(batch, order="C"))  # a copy, which it may change
        return per_pixel_output(returned, self._file)

    def _import(self, name: str) -> ModuleType:
        spec = importlib.util.spec_from_file_location(MODULE_NAME, self._scratch.path / name)
        if spec is None or spec.loader is None:
            raise InputError(f"{self._file.where}: {name} is not a Python file.")
        module = importlib.util.module_from_spec(spec)
        sys.modules[MODULE_NAME] = module
        try:
            spec.loader.exec_module(module)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{self._file.where}: importing it raised {type(error).__name__}: {one_line(error)}. "
                "It sees only the files that are pinned. Name each that it needs with --model-file."
            ) from None
        return module

    @contextlib.contextmanager
    def _in_its_folder(self) -> Iterator[None]:
        """Its modules are known only inside this block, since two models may each have a `network.py`."""
        folder = str(self._scratch.path)
        with _ONE_AT_A_TIME, contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
            known_before = set(sys.modules)
            sys.modules.update(self._modules)
            sys.path.insert(0, folder)
            try:
                yield
            finally:
                added = sys.modules.keys() - known_before
                own = [name for name in added if _lies_in(sys.modules[name], folder)]
                for name in own:
                    self._modules[name] = sys.modules.pop(name)
                sys.path.remove(folder)


def _lies_in(module: ModuleType, folder: str) -> bool:
    # Not by `getattr`, which makes some libraries' lazy modules load.
    attributes = getattr(module, "__dict__", {})
    places = [attributes.get("__file__"), *attributes.get("__path__", ())]
    return any(isinstance(place, str) and Path(place).is_relative_to(folder) for place in places)


def load(file: ModelFile) -> UserCode:
    assert isinstance(file.description, Function)
    return UserCode(file, file.description)


def files_of(offer: Offer) -> list[str]:
    names = [offer.file.name]
    folder = offer.file.parent.resolve()
    for path in offer.extra_files:
        located = path.parent.resolve() / path.name  # a link keeps its own name
        if not located.is_relative_to(folder):
            raise InputError(f"--model-file {path}: is not in the folder of {offer.file}. Put it there.")
        names.append(located.relative_to(folder).as_posix())
    return names


BACKEND = Backend(
    name="function",
    recognises=lambda path: path.suffix == ".py",
    load=load,
    forward=UserCode.forward,
    runs_user_code=True,
    description=Function,
    files_of=files_of,
)
