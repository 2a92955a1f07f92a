"""Writes the files and folders that a user asked for: all or nothing, and never over what is there."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from services.errors import InputError
from services.scratch import staging_folder
from services.system import rename_folder


def _taken(target: Path) -> InputError:
    return InputError(f"{target}: already exists. Nothing is ever replaced, so choose another with --out.")


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    try:
        with staging_folder(target) as staged:
            yield staged
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}. Choose another place.") from error


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `target` if the block succeeds."""
    if os.path.lexists(target) and not _is_vacant(target):
        raise _taken(target)
    with _staging(target) as staged:
        yield staged
        rename_folder(staged, target)


def _is_vacant(folder: Path) -> bool:
    """An empty folder may be replaced, unless the user's shell stands in it."""
    if not folder.is_dir() or any(folder.iterdir()):
        return False
    return not folder.samefile(Path.cwd())


def still_to_write(files: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """A file that holds these very bytes is done, so the same command can be given twice."""
    absent = {}
    for path, data in files.items():
        if not os.path.lexists(path):
            absent[path] = data
        elif not path.is_file() or path.read_bytes() != data:
            raise _taken(path)
    return absent


def write_new_files(files: Mapping[Path, bytes]) -> None:
    with ExitStack() as undo:
        for path, data in still_to_write(files).items():
            with _staging(path) as staged:
                written = staged / path.name
                written.write_bytes(data)
                path.hardlink_to(written)  # unlike a rename, it fails if the name is taken
            undo.callback(path.unlink)
        undo.pop_all()
