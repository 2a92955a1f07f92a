"""Writing what a user asked for all or nothing, and never over something that is there."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from services.errors import InputError


def _taken(target: Path) -> InputError:
    return InputError(f"{target}: already exists. Nothing is ever replaced, so choose another with --out.")


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    staged = target.absolute().parent / f".partial-{uuid.uuid4().hex[:12]}"
    try:
        staged.mkdir(parents=True)
        yield staged
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}. Choose another place.") from error
    finally:
        shutil.rmtree(staged, ignore_errors=True)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `target` if the block succeeds."""
    is_vacant = target.is_dir() and not any(target.iterdir()) and not target.samefile(Path.cwd())
    if os.path.lexists(target) and not is_vacant:
        raise _taken(target)
    with _staging(target) as staged:
        yield staged
        staged.rename(target)  # a directory cannot be renamed over a file or a folder with contents


def still_to_write(files: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """A file that holds these very bytes is done, so the same command can be given twice."""
    absent = {path: data for path, data in files.items() if not os.path.lexists(path)}
    for path, data in files.items():
        if path not in absent and not (path.is_file() and path.read_bytes() == data):
            raise _taken(path)
    return absent


def write_new_files(files: Mapping[Path, bytes]) -> None:
    with ExitStack() as undo:
        for path, data in still_to_write(files).items():
            with _staging(path) as staged:
                (staged / path.name).write_bytes(data)
                path.hardlink_to(staged / path.name)  # unlike a rename, it fails if the name is taken
            undo.callback(path.unlink)
        undo.pop_all()
