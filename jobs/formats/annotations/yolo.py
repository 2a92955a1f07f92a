"""Reads YOLO's labels: one text file an image, and one object a line.

A line has a class's number, and then either a box (its centre, width and height) or a polygon's corners.
A rotated box is a polygon of four. Every coordinate is a fraction of the image's width or height.
"""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.padding import image_of
from jobs.formats.annotations.shapes import Export, Outline, Sheet, box, paired
from jobs.formats.snapshot import name_key
from services.errors import InputError, Problems

MAX_LABEL_BYTES = 64 << 20
MAX_NAMES_BYTES = 256 << 10

_NAME_LISTS = ("classes.txt", "obj.names", "_darknet.labels")
_DESCRIPTIONS = ("data.yaml", "data.yml", "dataset.yaml")
_OTHER_TEXT = re.compile(r"classes|readme.*|licen[sc]e|train|val|valid|test", re.IGNORECASE)
_FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+[-+.\deE]+){4}")
_BOX_NUMBERS = 4
_ROUNDING = 1e-3
_FOLDERS_UP = 2  # data.yaml lies two folders above `labels/val`
_OVERHANG = 0.5  # a rotated box may pass the image's edge


def looks_like_labels(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(_FIRST_LINE.match(stream.read(1024)))


def label_files(texts: Sequence[Path]) -> list[Path]:
    """Without the lists and notes that lie beside them."""
    labels = []
    for path in texts:
        is_other_text = _OTHER_TEXT.fullmatch(path.stem) and not looks_like_labels(path)
        if not is_other_text:
            labels.append(path)
    return labels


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


def _folders_around(files: Iterable[Path]) -> list[Path]:
    """The label files' folders, and those just above them."""
    own_folders = {path.parent for path in files}
    around = []
    for folder in sorted(own_folders):
        folder = folder.resolve()
        around.append(folder)
        around += folder.parents[:_FOLDERS_UP]
    return list(dict.fromkeys(around))


def _name_files(folders: Sequence[Path]) -> list[Path]:
    found = []
    for folder in folders:
        for name in (*_NAME_LISTS, *_DESCRIPTIONS):
            path = folder / name
            if path.is_file():
                found.append(path)
    return found


def _class_names(name_files: Sequence[Path]) -> dict[str, str]:
    """Empty, if the classes are known by number alone."""
    agreed: dict[str, str] = {}
    source = None
    for path in name_files:
        names = _names_in(path)
        if names and agreed and names != agreed:
            raise InputError(f"{path}: names the classes otherwise than {source}. Move the wrong one away.")
        if names:
            agreed = names
            source = path
    return agreed


def _check_same_numbers(names: dict[str, str], description: Path, lists: Sequence[Path]) -> None:
    """A YAML file is often typed by hand, while the labelling tool's own list has the order that it used."""
    numbers = {name_key(name): number for number, name in names.items()}
    for path in lists:
        for number, name in _names_in(path).items():
            is_named_alike = name_key(names.get(number, "")) == name_key(name)
            if name_key(name) in numbers and not is_named_alike:
                raise InputError(
                    f"{path}: has {name!r} as the class {number}, and {description} as "
                    f"{numbers[name_key(name)]}. Mend the wrong one, or move it away."
                )


def _as_the_user_calls_them(names: dict[str, str], how: Reading) -> dict[str, str]:
    """A class that has a name may be given by its number too, unless that is another class's name."""
    labels = {}
    for number, name in names.items():
        goes_by_number = how.kind_of(number) and number not in names.values()
        labels[number] = number if goes_by_number else name
    return labels


def _numbers(line: str, place: str) -> list[float]:
    try:
        return [float(word) for word in line.split()]
    except ValueError:
        raise InputError(f"{place}: {line[:60]!r} is not numbers with spaces between them.") from None


def _label(number: float, names: dict[str, str], place: str) -> str:
    if not number.is_integer() or number < 0:
        raise InputError(f"{place}: starts with {number:g}, which is no class's number.")
    key = str(int(number))
    if not names:
        return key
    if key not in names:
        raise InputError(f"{place}: has the class {key}, and only {len(names)} are named. Add its name.")
    return names[key]


def _check_coordinates(values: Sequence[float], place: str) -> None:
    count = len(values)
    if count < _BOX_NUMBERS or count % 2:
        raise InputError(
            f"{place}: has {count} numbers after its class. A box has 4, and a polygon has pairs. "
            "One more is a model's confidence, which no label has, or an angle: give the four corners."
        )
    for value in values:
        if not -_OVERHANG <= value <= 1 + _OVERHANG:
            raise InputError(f"{place}: {value:g} is no fraction of the image. Divide pixels by its size.")


def _starts_with_its_box(values: Sequence[float]) -> bool:
    """Whether the first four numbers are the centre and the size of the points that follow."""
    xs = values[_BOX_NUMBERS::2]
    ys = values[_BOX_NUMBERS + 1 :: 2]
    if len(xs) < 3:
        return False
    bounds = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, max(xs) - min(xs), max(ys) - min(ys)
    return math.dist(bounds, values[:_BOX_NUMBERS]) < _ROUNDING


def _outline(line: str, names: dict[str, str], place: str) -> Outline:
    number, *values = _numbers(line, place)
    label = _label(number, names, place)
    _check_coordinates(values, place)
    if _starts_with_its_box(values):
        raise InputError(f"{place}: has a box and then points, as key points do. Export polygons or boxes.")
    if len(values) > _BOX_NUMBERS:
        return Outline(label, place, [paired(values)])
    centre_x, centre_y, width, height = values
    left = centre_x - width / 2
    right = centre_x + width / 2
    top = centre_y - height / 2
    bottom = centre_y + height / 2
    corners = box(left, top, right, bottom)
    return Outline(label, place, [corners], is_box=True)


def _sheet(path: Path, name: str, names: dict[str, str]) -> Sheet:
    sheet = Sheet([name], str(path), in_fractions=True, image=image_of(path))
    lines = _text(path, MAX_LABEL_BYTES).splitlines()
    for number, line in enumerate(lines, start=1):
        if line.strip():
            place = f"{path}, line {number}"
            sheet.shapes.append(_outline(line, names, place))
    return sheet


def read_yolo(files: dict[Path, str], description: Path | None, how: Reading) -> tuple[Export, list[Path]]:
    """`files` gives each label file's name in the export, and `description` is a YAML file that was named.

    Also returns the files that were searched for the classes' names.
    """
    folders = _folders_around(files)
    found = _name_files(folders)
    name_files = [description] if description else found
    names = _class_names(name_files)
    if description:
        lists = [path for path in found if path.name in _NAME_LISTS]
        _check_same_numbers(names, description, lists)
    names = _as_the_user_calls_them(names, how)

    export = Export("yolo", declared_labels=set(names.values()))
    problems = Problems()
    for path, name in files.items():
        with problems.collect():
            export.sheets.append(_sheet(path, name, names))
    problems.raise_any()
    return export, name_files
