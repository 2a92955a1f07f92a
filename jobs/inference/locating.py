"""Finds a model's files from the path that a user names."""

import re
from collections.abc import Iterable
from pathlib import Path

from jobs.inference.huggingface.folders import CONFIG, is_config
from jobs.inference.pytorch.pretrained import WEIGHTS, weights_file
from services.errors import InputError
from services.names import is_relative_path

_FILE_AND_FUNCTION = re.compile(r"(.+\.py):(\w+)")


def function_in(path: Path) -> str | None:
    """The name after the colon of `model.py:predict`."""
    match = _FILE_AND_FUNCTION.fullmatch(path.name)
    return match[2] if match else None


def main_file_of(path: Path) -> Path:
    """The file by which a model's kind is recognised. A folder that holds no model stays as it is."""
    match = _FILE_AND_FUNCTION.fullmatch(path.name)
    if match:
        return path.with_name(match[1])
    folder = path.parent if path.name in WEIGHTS else path
    if is_config(folder / CONFIG):
        return folder / CONFIG
    return weights_file(path)


def locate_files(path: Path, main_file: str, names: Iterable[str]) -> dict[str, Path]:
    """Where each file of a model lies. `path` is their folder, or the main file under any name."""
    main = main_file_of(path)
    if main.is_dir() or path.is_dir():
        main = path / main_file
    folder = main.parent
    # A model hub's cache links every file of a model into one other folder, so links may lead there too.
    own_folders = (folder.resolve(), main.resolve().parent)

    located = {}
    for name in names:
        file = main if name == main_file else folder / name
        is_inside = is_relative_path(name) and any(map(file.resolve().is_relative_to, own_folders))
        if not is_inside:
            raise InputError(f"{file}: leads outside the folder of {main}. Put the file itself there.")
        located[name] = file
    return located
