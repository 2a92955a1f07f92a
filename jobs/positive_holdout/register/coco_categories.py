"""Gives each category of a file of COCO predictions its value in a mask."""

from collections.abc import Mapping

from jobs.formats.classes import class_named, is_background
from jobs.formats.crops import TARGET
from jobs.formats.documents import nearest
from jobs.formats.snapshot import name_key
from jobs.inference.saved.coco_file import Catalogue, CocoFile
from jobs.positive_holdout.register.coco_images import NAME_THE_IMAGES
from services.errors import InputError


def category_names(file: CocoFile, catalogue: Catalogue, where: str) -> dict[str, str]:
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


def values_of_target(names: Mapping[str, str], chosen: str | None, where: str) -> dict[str, int | None]:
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


def values_of_classes(
    names: Mapping[str, str], classes: Mapping[str, int], category: str | None, where: str
) -> dict[str, int | None]:
    """With --prediction-category, the categories that it does not name are left out."""
    chosen = values_of_target(names, category, where) if category else None
    values: dict[str, int | None] = dict.fromkeys(names)
    for key, name in names.items():
        if chosen and chosen[key] is None:
            continue
        found = class_named(name, classes)
        if found is None and name == key:
            raise InputError(
                f"{where}: nothing says which class the category {key[:100]} is. {NAME_THE_IMAGES}"
            )
        if found is None:
            raise InputError(
                f"{where}: has the category {name[:100]!r}, which is no --class.{nearest(name, classes)} "
                "Rename it, or list those to keep with --prediction-category A,B."
            )
        values[key] = classes[found]
    return values


def uncovered_class(categories: Mapping[str, int | None], classes: Mapping[str, int], where: str) -> int:
    """The class called background, or else the only one that is no category."""
    backgrounds = [value for name, value in classes.items() if is_background(name)]
    others = [value for value in classes.values() if value not in categories.values()]
    candidates = backgrounds or others
    if len(candidates) != 1:
        raise InputError(
            f"{where}: gives no class to the pixels outside its objects. Call that class `background`."
        )
    return candidates[0]
