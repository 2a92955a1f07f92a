"""Reads YOLO's labels: one text file an image, and one object a line.

A line has a class's number, and then either a box (its centre, width and height) or a polygon's corners.
A rotated box is a polygon of four. Every coordinate is a fraction of the image's width or height.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from jobs.formats.annotations.shapes import Export, Outline, Sheet, box, paired
from services.errors import InputError, Problems

MAX_LABEL_BYTES = 64 << 20
MAX_NAMES_BYTES = 256 << 10

_NAME_LISTS = ("classes.txt", "obj.names", "_darknet.labels")
_OTHER_TEXT = re.compile(r"classes|readme.*|licen[sc]e|train|val|valid|test", re.IGNORECASE)
_FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+[-+.\deE]+){4}")
_FOLDERS_UP = 2  # data.yaml lies two folders above `labels/val`
_OVERHANG = 0.5  # a rotated box may pass the image's edge
_ROBOFLOW_README = "README.roboflow.txt"
_ROBOFLOW_REFRAMING = re.compile(r"^\* (Resize to \S+ \((Fit|Fill).*|Static Crop.*|Tile.*)", re.MULTILINE)


def looks_like_labels(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(_FIRST_LINE.match(stream.read(1024)))


def label_files(texts: Sequence[Path]) -> list[Path]:
    """Without the lists and notes that lie beside them."""
    return [path for path in texts if not _OTHER_TEXT.fullmatch(path.stem) or looks_like_labels(path)]


def _text(path: Path, limit: int) -> str:
    if not path.is_file():
        raise InputError(f"{path}: not a regular file.")
    if path.stat().st_size > limit:
        raise InputError(f"{path}: larger than the limit of {limit >> 10:,} KiB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8. Save the file as UTF-8.") from None


def _names_in_yaml(path: Path) -> dict[str, str]:
    try:
        # This loader builds only texts, lists and tables, so a class named `no` stays a word.
        document = yaml.load(_text(path, MAX_NAMES_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path}: not valid YAML. Mend it, or move it away.") from None
    if not isinstance(document, dict) or "names" not in document:
        return {}
    if "kpt_shape" in document:
        raise InputError(f"{path}: describes key points, which have no area. Export polygons or boxes.")
    names = document["names"]
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise InputError(f"{path}, names: is no list of the classes' names.")
    return names


def _names_in(path: Path) -> dict[str, str]:
    """Each class's name by its number."""
    if path.name not in _NAME_LISTS:
        return _names_in_yaml(path)
    lines = _text(path, MAX_NAMES_BYTES).rstrip().splitlines()
    return {str(number): line.strip() for number, line in enumerate(lines)}


def _folders_around(path: Path) -> list[Path]:
    """A label file's folder and those above it, nearest first."""
    return list(path.resolve().parents)[: _FOLDERS_UP + 1]


def _name_files(folder: Path) -> Iterator[Path]:
    for name in (*_NAME_LISTS, "data.yaml", "data.yml", "dataset.yaml"):
        if (folder / name).is_file():
            yield folder / name


def _class_names(folders: Sequence[Path]) -> tuple[dict[str, str], list[Path]]:
    """The names, and the files that give them. None, if the classes are known by number alone."""
    found: dict[Path, dict[str, str]] = {}
    for folder in folders:
        for path in _name_files(folder):
            if names := _names_in(path):
                found[path] = names
    if not found:
        return {}, []
    first, *others = found
    for other in others:
        if found[other] != found[first]:
            raise InputError(f"{other}: names the classes otherwise than {first}. Move the wrong one away.")
    return found[first], list(found)


def _check_same_frame(folder: Path) -> None:
    """Fractions carry no size, so nothing else would show that they are of a padded or cropped copy."""
    readme = folder / _ROBOFLOW_README
    if not readme.is_file():
        return
    if step := _ROBOFLOW_REFRAMING.search(_text(readme, MAX_NAMES_BYTES)):
        raise InputError(
            f"{readme}: the images went through {step[1][:80]!r}, so the labels do not fit the originals. "
            "Export a version without that step. If you imported Roboflow's own images, move this file away."
        )


def _outline(line: str, names: dict[str, str], place: str) -> Outline:
    try:
        number, *values = map(float, line.split())
    except ValueError:
        raise InputError(f"{place}: {line[:60]!r} is not numbers with spaces between them.") from None
    if not number.is_integer() or number < 0:
        raise InputError(f"{place}: starts with {number:g}, which is no class's number.")
    label = str(int(number))
    if names and label not in names:
        raise InputError(f"{place}: has the class {label}, and only {len(names)} are named. Add its name.")
    label = names.get(label, label)

    if len(values) < 4 or len(values) % 2:
        raise InputError(
            f"{place}: has {len(values)} numbers after its class. A box has 4, and a polygon has pairs. "
            "One more is a model's confidence, which no label has, or an angle: give the four corners."
        )
    for value in values:
        if not -_OVERHANG <= value <= 1 + _OVERHANG:
            raise InputError(f"{place}: {value:g} is no fraction of the image. Divide pixels by its size.")
    if len(values) > 4:
        return Outline(label, place, [paired(values)])
    x, y, width, height = values
    corners = box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return Outline(label, place, [corners], is_box=True)


def read_yolo(files: dict[Path, str]) -> tuple[Export, list[Path]]:
    """`files` gives each label file's name in the export. Also returns the files that name the classes."""
    folders: dict[Path, None] = {}
    for path in {path.parent: path for path in files}.values():
        folders |= dict.fromkeys(_folders_around(path))
    for folder in folders:
        _check_same_frame(folder)
    names, name_files = _class_names(list(folders))

    export = Export("yolo", declared_labels=set(names.values()))
    problems = Problems()
    for path, name in files.items():
        sheet = Sheet([name], str(path), in_fractions=True)
        with problems.collect():
            lines = _text(path, MAX_LABEL_BYTES).splitlines()
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    sheet.shapes.append(_outline(line, names, f"{path}, line {number}"))
        export.sheets.append(sheet)
    problems.raise_any()
    return export, name_files
