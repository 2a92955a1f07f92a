"""Refuses a Roboflow export whose labels are of padded, cropped or turned copies of the images.

Such a copy may have its original's name and size, so only the export's README shows what was done to it.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from services.errors import InputError

README = "README.roboflow.txt"
MAX_README_BYTES = 1 << 20
FOLDERS_UP = 3  # it lies above `train/labels`
AUGMENTED_FOLDER = "train"  # the other splits get no augmentation

_REFRAMING = re.compile(r"^\* (Resize to \S+ \((Fit|Fill).*|(Static|Dynamic) Crop.*|Tile.*)", re.MULTILINE)
_MOVING_AUGMENTATION = re.compile(r"^\* (.*\b(flip|rotations?|crop|shear|[Mm]osaic)\b.*)", re.MULTILINE)


def check_same_frame(label_files: Iterable[Path]) -> None:
    folders = {path.parent for path in label_files}
    for folder in sorted(folders):
        folder = folder.resolve()
        for root in [folder, *folder.parents][:FOLDERS_UP]:
            is_augmented = AUGMENTED_FOLDER in folder.relative_to(root).parts
            _check_readme(root / README, is_augmented)


def _check_readme(readme: Path, is_augmented: bool) -> None:
    if not readme.is_file():
        return
    with readme.open(encoding="utf-8", errors="replace") as stream:
        text = stream.read(MAX_README_BYTES)
    step = _REFRAMING.search(text)
    if step is None and is_augmented:
        step = _MOVING_AUGMENTATION.search(text)
    if step:
        raise InputError(
            f"{readme}: the images went through {step[1][:80]!r}, so the labels do not fit the originals. "
            "Export a version without that step. If you imported Roboflow's own images, move this file away."
        )
