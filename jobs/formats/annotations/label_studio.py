"""Reads Label Studio's full JSON export: whose annotation to take, and which image each shape lies on."""

import re
from collections.abc import Collection
from urllib.parse import unquote

from pydantic import JsonValue

from jobs.formats.annotations.doubts import with_doubt
from jobs.formats.annotations.label_studio_shapes import (
    AREA_TOOLS,
    TOOLS_OFF_THE_IMAGE,
    TOOLS_WITHOUT_AREA,
    Result,
    shape_of,
    size_of,
)
from jobs.formats.annotations.names import without_upload_prefix
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.shapes import UNLABELLED, Export, Exported, Sheet, Trace
from jobs.formats.documents import validate
from jobs.formats.imagery.paths import has_image_suffix
from services.errors import InputError, Problems

ImageKey = tuple[str, int | None]  # a field of a task's data, and the position in it if it is a list

_IMAGE_FIELD = re.compile("image|img|photo|picture", re.IGNORECASE)


class _Annotation(Exported, frozen=True):
    id: str | None = None
    result: list[Result]
    completed_by: JsonValue = None
    was_cancelled: bool = False
    parent_prediction: JsonValue = None
    parent_annotation: JsonValue = None
    last_action: JsonValue = None

    @property
    def annotator(self) -> str:
        if isinstance(self.completed_by, dict):
            return str(self.completed_by.get("id"))
        return str(self.completed_by)


class _Task(Exported, frozen=True):
    id: str = "?"
    data: dict[str, JsonValue]
    file_upload: str | None = None
    annotations: list[_Annotation]


def _chosen_annotation(task: _Task, annotator: str | None, place: str) -> _Annotation | None:
    done = []
    for annotation in task.annotations:
        if not annotation.was_cancelled and annotator in (None, annotation.annotator):
            done.append(annotation)
    if len(done) > 1:
        authors = ", ".join(annotation.annotator for annotation in done)
        raise InputError(
            f"{place}: has annotations by {authors}. "
            "A review is one person's: keep one, or choose with --annotator."
        )
    return done[0] if done else None


def _check_blind(annotation: _Annotation, place: str) -> None:
    """An annotation from which every shape was deleted has still seen them."""
    fix = "Label the image again from nothing, or choose another person's work with --annotator."
    if annotation.parent_prediction or annotation.last_action == "prediction":
        raise InputError(f"{place}: began as a model's prediction, so it is no blind label. {fix}")
    if annotation.parent_annotation or annotation.last_action == "propagated_annotation":
        raise InputError(
            f"{place}: began as a copy of another annotation (parent_annotation), "
            f"so it is no blind label. {fix}"
        )
    for result in annotation.result:
        if result.origin and result.origin.startswith("prediction"):
            raise InputError(
                f"{place}, result {result.id}: began as a model's prediction, so it is no blind label. {fix}"
            )


def _path_in(link: str) -> str:
    """A link may have a query, and one to a local file has the path in it."""
    path = link.rpartition("?d=")[2]
    return unquote(path.partition("?")[0])


def _names(links: Collection[JsonValue]) -> list[str]:
    names = []
    for link in links:
        if isinstance(link, str):
            path = _path_in(link)
            names += [path, without_upload_prefix(path)]
    return names


def _field_of(result: Result, how: Reading) -> str:
    """The export does not say which field an image's name shows. Most projects name the two alike."""
    name = result.to_name or ""
    return how.image_fields.get(name, name)


def _links(task: _Task) -> dict[ImageKey, str]:
    """Every text in the task's data."""
    links: dict[ImageKey, str] = {}
    for field, value in task.data.items():
        if isinstance(value, str):
            links[field, None] = value
        elif isinstance(value, list):
            for position, item in enumerate(value):
                if isinstance(item, str):
                    links[field, position] = item
    return links


def _looks_like_an_image(field: str, link: str) -> bool:
    if has_image_suffix(_path_in(link)):
        return True
    return "/" in link and _IMAGE_FIELD.search(field) is not None


def _images(task: _Task, labelled_fields: Collection[str]) -> dict[ImageKey, str]:
    """The links of the images that the task may show."""
    images = {}
    file_names = {}  # such as `original_name`, which describes an image and is none
    for key, link in _links(task).items():
        field, _ = key
        if field in labelled_fields:
            images[key] = link
        elif not _looks_like_an_image(field, link):
            continue
        elif "name" in field.casefold():
            file_names[key] = link
        else:
            images[key] = link
    return images or file_names


def _choices(result: Result, annotation: _Annotation) -> list[JsonValue]:
    """What was chosen for this one region. Of a taxonomy's path, that is the last step."""
    chosen = []
    for other in annotation.result:
        answers = other.value.get(other.type)
        is_choice = other.type in ("choices", "taxonomy") and isinstance(answers, list)
        if is_choice and result.id and other.id == result.id:
            for answer in answers or ():
                is_path = isinstance(answer, list) and answer
                chosen.append(answer[-1] if is_path else answer)
    return chosen


def _as_chosen(label: str, choice: str, how: Reading) -> str:
    return label if how.marks_nothing(label) else with_doubt(label, {choice: True})


def _labels(result: Result, annotation: _Annotation, how: Reading) -> list[str]:
    labels = result.value.get(result.type)
    if not labels:  # a plain tool's labels stand in another result with the same id
        for other in annotation.result:
            if other.id == result.id and other.type == "labels":
                labels = other.value.get("labels")
                break
    if not labels and not how.kind_of(UNLABELLED):
        labels = _choices(result, annotation)
    if not labels or not isinstance(labels, list):
        labels = [UNLABELLED]
    names = [str(label) for label in labels]
    for choice in map(str, _choices(result, annotation)):
        if choice not in names and how.kind_of(choice) == "ignore":  # such as a region's `unsure`
            names.append(choice)
        elif choice not in names:
            names = [_as_chosen(name, choice, how) for name in names]
    return names


def _check_has_its_shape(result: Result, annotation: _Annotation, place: str) -> None:
    """A result of the type `labels` repeats the coordinates of the shape that it belongs to."""
    has_coordinates = any(key in result.value for key in ("x", "points", "rle"))
    has_twin = any(other.id == result.id and other.tool for other in annotation.result)
    if has_coordinates and not has_twin:
        raise InputError(
            f"{place}: has coordinates, but its type 'labels' does not say of which shape. Give it a type "
            "such as 'polygonlabels' or 'rectanglelabels', with its labels under that name."
        )


class _TaskSheets:
    """A sheet for each of a task's images that is open to labelling."""

    def __init__(self, task: _Task, labelled_fields: Collection[str], how: Reading, place: str) -> None:
        self._how = how
        self._images = _images(task, labelled_fields)
        self._by_image: dict[ImageKey, Sheet] = {}
        self.sheets: list[Sheet] = []
        if len(self._images) <= 1:
            links = [task.file_upload, *self._images.values(), *task.data.values()]
            self.sheets.append(Sheet(_names(links), place))
            return
        for key, link in self._images.items():
            field, _ = key
            # An image that no task has a shape on may have been shown only for comparison.
            if field in labelled_fields:
                names = _names([link])
                self._by_image[key] = Sheet(names, f"{place}, {field}")
        self.sheets += self._by_image.values()

    def sheet_of(self, result: Result, place: str) -> Sheet:
        if len(self._images) <= 1:
            return self.sheets[0]
        field = _field_of(result, self._how)
        for key in ((field, result.item_index), (field, None)):
            if key in self._by_image:
                return self._by_image[key]
        fields = list(dict.fromkeys(field for field, _ in self._images))
        if field in fields:
            raise InputError(f"{place}, item_index: names none of the images in {field!r}. Export it again.")
        raise InputError(
            f"{place}: was drawn on {result.to_name!r}, and the task has images in {', '.join(fields)}. "
            f"Say which field that shows, with --image-field {result.to_name or ''}=FIELD."
        )


def _add_task(
    export: Export, annotation: _Annotation, sheets: _TaskSheets, how: Reading, task_place: str
) -> None:
    for result in annotation.result:
        place = f"{task_place}, result {result.id}"
        if result.type == "labels":
            _check_has_its_shape(result, annotation, place)
        elif result.tool in TOOLS_WITHOUT_AREA:
            export.skipped[TOOLS_WITHOUT_AREA[result.tool]] += 1
            for label in _labels(result, annotation, how):
                export.traces.append(Trace(label, place))
        elif result.tool in AREA_TOOLS:
            sheet = sheets.sheet_of(result, place)
            size = size_of(result, place)
            if sheet.size not in (None, size):
                raise InputError(f"{place}: was drawn on an image of another size than the other results.")
            sheet.size = size
            for label in _labels(result, annotation, how):
                sheet.shapes.append(shape_of(result, label, place))
        elif result.tool not in TOOLS_OFF_THE_IMAGE:
            raise InputError(f"{place}: the tool {result.type[:40]!r} cannot be read. Export masks as PNG.")
    export.sheets += sheets.sheets


def _labelled_fields(tasks: list[_Task], how: Reading) -> set[str]:
    fields = set(how.image_fields.values())
    for task in tasks:
        for annotation in task.annotations:
            for result in annotation.result:
                if result.tool in AREA_TOOLS:
                    fields.add(_field_of(result, how))
    return fields


def read_label_studio(document: list[object], where: str, how: Reading) -> Export:
    problems = Problems()
    tasks = []
    for index, entry in enumerate(document):
        with problems.collect():
            tasks.append(validate(entry, _Task, f"{where}, [{index}]"))

    export = Export("label-studio")
    labelled_fields = _labelled_fields(tasks, how)
    for task in tasks:
        place = f"{where}, task {task.id}"
        with problems.collect():
            annotation = _chosen_annotation(task, how.annotator, place)
            if annotation is not None:
                _check_blind(annotation, place)
                sheets = _TaskSheets(task, labelled_fields, how, place)
                _add_task(export, annotation, sheets, how, place)
    problems.raise_any()
    return export
