"""The tasks of a sample: two raters label every pixel, and an adjudicator rules where they differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from jobs.formats.sample_design import DESIGN_FILE, SampleDesign, read_design
from jobs.formats.snapshot import name_key
from jobs.map_accuracy.labels import ratings
from jobs.map_accuracy.serving.imagery import Imagery
from jobs.rating.forms import NOTES, Choice, Form, Option
from jobs.rating.study import Measure, RatingStudy
from jobs.rating.tasks import Answer, Batch, Picture, Task
from services.digests import digest_file
from services.errors import InputError

VIEWS = {"close up": 15, "surroundings": 120}  # each one's width, in the map's pixels


@dataclass(kw_only=True)
class SampleStudy(RatingStudy):
    rulings: dict[str, Task]  # the adjudicator's task for each unit, should it be disputed

    def disputes(self, item: str, answers: Sequence[Answer]) -> Sequence[Task]:
        given = sorted({ratings.label_of(answer) for answer in answers})
        if len(given) < 2:
            return []
        return [replace(self.rulings[item], context=[f"The raters answered: {' and '.join(given)}."])]

    def agreement(self, answers: Sequence[Answer]) -> Sequence[Measure]:
        by_unit = defaultdict(list)
        for answer in answers:
            if not answer.is_ruling:
                by_unit[answer.item].append(ratings.label_of(answer))
        agreed = [labels[0] == labels[1] for labels in by_unit.values() if len(labels) == ratings.RATERS]
        return [
            Measure("Share with the same answer", sum(agreed) / len(agreed) if agreed else None, len(agreed))
        ]


def _check_people(raters: Sequence[str], adjudicator: str) -> None:
    if len(raters) != ratings.RATERS:
        raise InputError("Name two raters, as in --rater Ann --rater Ben.")
    people = {name_key(name) for name in (*raters, adjudicator)}
    if "" in people or len(people) <= ratings.RATERS:
        raise InputError("The two raters and the adjudicator must be three people, each with a name.")


def _form(design: SampleDesign, extra_classes: Sequence[str]) -> Form:
    classes = [*design.classes, *extra_classes]
    if len({name_key(name) for name in (*classes, ratings.CANNOT_TELL)}) <= len(classes):
        raise InputError("--extra-class: another class has that name.")
    options = [*map(Option, classes), Option(ratings.CANNOT_TELL, "Cannot tell", key="u")]
    return Form(
        "What is on the ground?",
        "Judge the pixel within the yellow line, and pick the class that covers most of it.",
        [Choice(ratings.QUESTION, "Class", options=options), NOTES],
    )


def _pictures(unit: int, files: Sequence[Imagery]) -> list[Picture]:
    pictures = []
    for number, imagery in enumerate(files, start=1):
        if not imagery.covers(unit):
            continue
        for view, across in VIEWS.items():
            # A file's own name may tell too much.
            caption = f"Image {number}, {view}" if len(files) > 1 else view.capitalize()
            pictures.append(Picture(partial(imagery.picture, unit, across), caption))
    return pictures


def study_of_sample(
    folder: Path,
    imagery: Sequence[Path],
    raters: Sequence[str],
    adjudicator: str,
    bands: Sequence[int] | None = None,
    extra_classes: Sequence[str] = (),
) -> RatingStudy:
    _check_people(raters, adjudicator)
    design, _ = read_design(folder)
    if design.unit != "pixel":
        raise InputError(
            f"{folder}: is a sample of tiles, and a rater here gives one class to one pixel. Label the tiles "
            "in a GIS, and give `submit map-accuracy` a raster of the labels, or a table of each class's "
            "share."
        )
    files = [Imagery(path, design, bands) for path in imagery]
    digests = {f"imagery {number}": digest_file(path) for number, path in enumerate(imagery, start=1)}
    for path, digest in zip(imagery, digests.values(), strict=True):
        if digest in design.map.files:
            raise InputError(f"{path}: is the map itself. Raters must see the ground, and never the map.")

    form = _form(design, extra_classes)
    tasks = []
    rulings = {}
    for place, unit in enumerate(design.units):
        pictures = _pictures(place, files) or None
        task = Task(adjudicator, unit.id, "ruling", form, pictures, subject=f"{unit.column},{unit.row}")
        rulings[unit.id] = task
        tasks += [replace(task, rater=rater, kind="class") for rater in raters]

    unseen = sum(task.media is None for task in rulings.values())
    if unseen == len(rulings):
        raise InputError("--imagery: covers none of the sample's pixels. Check its georeferencing.")
    notices = [f"No imagery covers {unseen:,} of the {len(rulings):,} pixels. They stay unlabelled."]
    return SampleStudy(
        family=ratings.FAMILY,
        title="Sample of a map",
        batches=[Batch("pixels", tasks)],
        adjudicators=[adjudicator],
        inputs={DESIGN_FILE: digest_file(folder / DESIGN_FILE), **digests},
        item_key="unit",
        notices=notices if unseen else [],
        rulings=rulings,
    )
