"""Puts the stored files of a model side by side again, for a library that reads them by name."""

import shutil

from jobs.inference.interface import ModelFile
from services.scratch import Scratch, open_scratch, writing_scratch


def lay_out(file: ModelFile) -> Scratch:
    """A private folder that holds the pinned files and nothing else. It lasts while it is referred to.

    They are copies, since a user's function could write through a link into the store.
    """
    scratch = open_scratch("model")
    with writing_scratch():
        for name, path in file.files.items():
            target = scratch.path / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    return scratch
