"""Reads pixels' labels from the log of `rate serve area`.

A pixel has a label if its two raters gave the same class, or else if the adjudicator gave one.
"""

from collections import defaultdict
from dataclasses import dataclass

from jobs.formats.sample_design import DESIGN_FILE, SampleDesign
from jobs.map_accuracy.estimating import wordings
from jobs.map_accuracy.estimating.spec import BUNDLE, RATINGS
from jobs.map_accuracy.labels.labelled import UNLABELLED
from jobs.map_accuracy.labels.legend import Legend
from jobs.notes import Note
from jobs.rating.log.history import Log
from jobs.rating.log.reading import MAX_LOG_BYTES, read_log
from jobs.rating.tasks import Answer
from jobs.runtime import Inputs
from services.errors import InputError, MismatchError

FAMILY = "area"
QUESTION = "reference"
CANNOT_TELL = "(cannot tell)"
RATERS = 2


@dataclass(frozen=True)
class Rated:
    labels: dict[int, int]  # the class of each unit that has one
    cautions: list[Note]
    account: Note  # of how far the raters agreed


def label_of(answer: Answer) -> str:
    return str(answer.values.get(QUESTION))


def _read(inputs: Inputs) -> Log:
    where = inputs.where(RATINGS)
    log = read_log(inputs.read(RATINGS, MAX_LOG_BYTES), where, family=FAMILY)
    if log.inputs.get(DESIGN_FILE) != inputs.digest(f"{BUNDLE}/{DESIGN_FILE}"):
        raise InputError(f"{where}: rates another sample. Give the bundle that `rate serve area` was given.")
    return log


def rated_labels(inputs: Inputs, design: SampleDesign, legend: Legend) -> Rated:
    log = _read(inputs)
    where = inputs.where(RATINGS)
    places = {unit.id: place for place, unit in enumerate(design.units)}
    by_raters: dict[str, list[Answer]] = defaultdict(list)
    rulings = {}
    for answer in log.answers:
        if answer.item not in places:
            raise MismatchError(
                f"{where}, line {answer.line}: {answer.item[:80]!r} is no unit of the sample."
            )
        if answer.is_ruling:
            rulings[answer.item] = answer
        else:
            by_raters[answer.item].append(answer)

    labels = {}
    rated = agreed = ruled = 0
    for unit, answers in by_raters.items():
        if len(answers) < RATERS:
            continue
        is_agreed = len({label_of(answer) for answer in answers}) == 1
        settled = answers[0] if is_agreed else rulings.get(unit)
        rated += 1
        agreed += is_agreed
        ruled += not is_agreed and settled is not None
        if settled and label_of(settled) != CANNOT_TELL:
            found = legend.place_of_word(label_of(settled), f"{where}, line {settled.line}")
            if found != UNLABELLED:
                labels[places[unit]] = found

    cautions = [] if log.is_closed else [wordings.RATING_IS_OPEN()]
    return Rated(
        labels, cautions, wordings.RATED_BLIND(rated=rated, agreed=agreed, ruled=ruled, head=log.head)
    )
