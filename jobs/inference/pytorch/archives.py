"""Tells torch's programs from its checkpoints, which are all zip files with any suffix. It needs no torch."""

import zipfile
from pathlib import Path


def is_exported_program(path: Path) -> bool:
    return not _member_names(path).isdisjoint({"archive_format", "serialized_exported_program.json"})


def is_torchscript(path: Path) -> bool:
    return "constants.pkl" in _member_names(path) and not is_exported_program(path)


def _member_names(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name.rpartition("/")[2] for name in archive.namelist()}
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):  # whoever loads it names the fault
        return set()
