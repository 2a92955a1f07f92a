"""Works out what the ids of a file of COCO predictions stand for, so that the protocol can record it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from jobs.formats.annotations.matching import match_sheets
from jobs.formats.annotations.pictures import USE_A_TABLE
from jobs.formats.annotations.shapes import Export, Sheet
from jobs.formats.classes import class_named, is_background
from jobs.formats.crops import BACKGROUND, TARGET
from jobs.formats.documents import MAX_DOCUMENT_BYTES, nearest, parse_json
from jobs.formats.snapshot import Record, name_key
from jobs.inference.saved.coco_file import Catalogue, CocoFile, Image
from jobs.inference.spec import COCO, CocoImage, DeclaredCoco
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError

_NAME_THE_IMAGES = "Give --prediction-images FILE, the COCO file that lists the images and their ids."


class CocoFlags(BaseModel, frozen=True):
    catalogue: Path | None = None  # --prediction-images
    category: str | None = None  # --prediction-category


def is_coco(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def describe_coco(
    file: CocoFile, where: str, flags: CocoFlags, crops: Sequence[Record], classes: Mapping[str, int] | None
) -> DeclaredCoco:
    catalogue = _catalogue(file, where, flags.catalogue)
    names = _category_names(file, catalogue, where)
    if classes:
        categories = _values_of_classes(names, classes, flags, where)
        uncovered = _uncovered_class(categories, classes, where)
    else:
        categories = _values_of_target(names, flags.category, where)
        uncovered = BACKGROUND
    images = _place_images(file, catalogue, crops, where)
    return DeclaredCoco(format=COCO, images=images, categories=categories, uncovered=uncovered)


def _catalogue(file: CocoFile, where: str, path: Path | None) -> Catalogue:
    """A whole file speaks for itself, so one flag can serve all the lists of results."""
    catalogue: Catalogue = file
    if path and not file.images:
        inputs = LocalInputs()
        inputs.add_file("catalogue", path)
        where = str(path)
        catalogue = parse_json(inputs.read("catalogue", MAX_DOCUMENT_BYTES), Catalogue, where)
        if not catalogue.images:
            raise InputError(f"{where}: lists no `images`. {_NAME_THE_IMAGES}")

    for kind, items in (("images", catalogue.images), ("categories", catalogue.categories)):
        for shared, times in Counter(item.id for item in items).items():
            if times > 1:
                raise InputError(f"{where}: {times} {kind} have the id {shared[:100]}. Export it again.")
    return catalogue


def _category_names(file: CocoFile, catalogue: Catalogue, where: str) -> dict[str, str]:
    """By id. Where none is declared, an id is its own name."""
    names = {category.id: category.name for category in catalogue.categories}
    for number, detection in enumerate(file.annotations):
        category = detection.category_id
        if catalogue.categories and category not in names:
            raise InputError(
                f"{where}, annotations[{number}]: its category_id {category[:100]} is not among the declared "
                f"ones: {_listed(names)}. Save it with those ids."
            )
        names.setdefault(category, category)
    return names


def _listed(names: Mapping[str, str]) -> str:
    shown = [name if name == key else f"{name} ({key})" for key, name in names.items()]
    return ", ".join(shown)[:400]


def _values_of_target(names: Mapping[str, str], chosen: str | None, where: str) -> dict[str, int | None]:
    if chosen is None:
        if len(names) > 1:
            raise InputError(
                f"{where}: has the categories {_listed(names)}. Name the target's with "
                "--prediction-category, with commas between several."
            )
        return dict.fromkeys(names, TARGET)

    values: dict[str, int | None] = dict.fromkeys(names)
    words = [chosen] if _ids_of(chosen, names) else chosen.split(",")
    for word in words:
        ids = _ids_of(word, names)
        if names and not ids:
            raise InputError(f"--prediction-category {word[:100]}: {where} has only {_listed(names)}.")
        values |= dict.fromkeys(ids, TARGET)
    return values


def _ids_of(word: str, names: Mapping[str, str]) -> list[str]:
    """A category is given by its name, or failing that by its id."""
    word = word.strip()
    by_name = [key for key, name in names.items() if name_key(name) == name_key(word)]
    return by_name or [key for key in names if key == word]


def _values_of_classes(
    names: Mapping[str, str], classes: Mapping[str, int], flags: CocoFlags, where: str
) -> dict[str, int | None]:
    """With --prediction-category, the categories that it does not name are left out."""
    chosen = _values_of_target(names, flags.category, where) if flags.category else None
    values: dict[str, int | None] = dict.fromkeys(names)
    for key, name in names.items():
        if chosen and chosen[key] is None:
            continue
        found = class_named(name, classes)
        if found is None and name == key:
            raise InputError(
                f"{where}: nothing says which class the category {key[:100]} is. {_NAME_THE_IMAGES}"
            )
        if found is None:
            raise InputError(
                f"{where}: has the category {name[:100]!r}, which is no --class.{nearest(name, classes)} "
                "Rename it, or list those to keep with --prediction-category A,B."
            )
        values[key] = classes[found]
    return values


def _uncovered_class(categories: Mapping[str, int | None], classes: Mapping[str, int], where: str) -> int:
    """The class called background, or else the only one that is no category."""
    backgrounds = [value for name, value in classes.items() if is_background(name)]
    others = [value for value in classes.values() if value not in categories.values()]
    candidates = backgrounds or others
    if len(candidates) != 1:
        raise InputError(
            f"{where}: gives no class to the pixels outside its objects. Call that class `background`."
        )
    return candidates[0]


def _images_of(file: CocoFile, catalogue: Catalogue, where: str) -> Sequence[Image]:
    """Without a catalogue, an image's id must be its name. A number may be a name, or a place in a list."""
    declared = {image.id for image in catalogue.images}
    named = {}
    for number, detection in enumerate(file.annotations):
        image_id = detection.image_id
        place = f"{where}, annotations[{number}]"
        if declared and image_id not in declared:
            raise InputError(f"{place}: its image_id {image_id[:100]} is not among the listed images.")
        if not declared and image_id.isdigit():
            raise InputError(f"{place}: its image_id {image_id[:100]} names no file. {_NAME_THE_IMAGES}")
        named[image_id] = Image(id=image_id, file_name=image_id)
    return catalogue.images or list(named.values())


def _place_images(
    file: CocoFile, catalogue: Catalogue, crops: Sequence[Record], where: str
) -> list[CocoImage]:
    ids = {}
    for image in _images_of(file, catalogue, where):
        size = (image.width, image.height) if image.width and image.height else None
        sheet = Sheet([image.file_name], f"{where}, image {image.file_name}", size)
        ids[sheet] = image.id
    try:
        matches = match_sheets(Export(COCO, list(ids)), crops, None) if ids else []
    except InputError as error:  # `register` takes no table of names
        advice = "Name each image after its crop, or after the file that the crop came from."
        raise InputError(str(error).replace(USE_A_TABLE, advice)) from None

    images = []
    covered = set()
    for match in matches:
        corners = {record.id: corner for record, corner in match.picture.crops}
        images.append(CocoImage(id=ids[match.sheets[0]], size=match.picture.size, crops=corners))
        covered.update(corners)

    # A list of results has no line for an image on which nothing was found. But where it also names
    # images that are not here, one of those may be such a crop under another name.
    absent = [crop for crop in crops if crop.id not in covered]
    if absent and (catalogue.images or len(matches) < len(ids)):
        fix = "List every image that the model saw." if catalogue.images else _NAME_THE_IMAGES
        raise InputError(f"{where}: has no image for {len(absent):,} crop(s), such as {absent[0].id}. {fix}")
    for crop in absent:
        images.append(CocoImage(id=None, size=crop.size, crops={crop.id: (0, 0)}))
    return images
