"""Reads an adjudicator's rulings from the log that the rating server wrote."""

from collections.abc import Mapping
from dataclasses import dataclass

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET
from jobs.formats.snapshot import name_key
from jobs.positive_holdout.labels.schemas import Review
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.rating.log.history import Log
from jobs.rating.log.reading import MAX_LOG_BYTES, is_log, read_log
from jobs.runtime import Inputs
from services.errors import InputError, MismatchError

FAMILY = "holdout"
RULINGS = "rulings.jsonl"  # among a freeze's inputs, and below a frozen snapshot's `provenance/`
REVIEW_INPUT = "review"  # how the log's name for each review begins
QUESTION = "ruling"
UNSURE = "unsure"


@dataclass(frozen=True)
class Rulings:
    sha256: str
    log_head: str
    adjudicator: str | None  # None if the log holds no ruling
    by_crop: dict[str, dict[str, int]]  # then by region: a mask's value, or IGNORED if they were unsure


def answers_of(protocol: Protocol) -> dict[str, int]:
    """Each ruling as the log spells it, with the value that it gives a mask. A class may have any name."""
    if protocol.classes:
        answers = {f"class {name}": value for name, value in protocol.classes.items()}
    else:
        answers = {"target": TARGET, "background": BACKGROUND}
    return answers | {UNSURE: IGNORED}


def item_of(crop: str, region: str) -> str:
    """What the log calls a region."""
    return f"{crop}/{region}"


def check_allowed(protocol: Protocol, where: str) -> None:
    if protocol.adjudication is None:
        raise InputError(
            f"{where}: the protocol allows no rulings, so disputed pixels stay unscored. Rulings need a "
            "protocol from `holdout-jobs register --adjudicate`."
        )


def check_independent(adjudicator: str, reviews: Mapping[str, Review], where: str) -> None:
    for review in reviews.values():
        if name_key(review.reviewer) == name_key(adjudicator):
            raise InputError(
                f"{where}: {adjudicator!r} is a reviewer, and would rule on their own labels. "
                "The adjudicator must be someone else."
            )


def read_rulings(
    inputs: Inputs, name: str, protocol: Protocol, reviews: Mapping[str, Review]
) -> Rulings | None:
    """None if there is no such input. `reviews` are by their input names."""
    if not inputs.has(name):
        return None
    where = inputs.where(name)
    check_allowed(protocol, where)
    content = inputs.read(name, MAX_LOG_BYTES)
    if not is_log(content):
        raise InputError(f"{where}: is no log of rulings. `holdout-jobs rate serve holdout` writes one.")
    log = read_log(content, where, family=FAMILY)

    # The server adds inputs of its own, such as a rubric.
    ruled_on = {digest for role, digest in log.inputs.items() if role.startswith(REVIEW_INPUT)}
    if ruled_on != {inputs.digest(review) for review in reviews}:
        raise MismatchError(
            f"{where}: rules on other reviews than these. Give the reviews whose SHA-256 its first line "
            "lists, or have the disputes of these ruled on in a new log."
        )
    adjudicators = sorted({answer.rater for answer in log.answers})
    if len(adjudicators) > 1:
        raise InputError(
            f"{where}: has rulings by {' and '.join(adjudicators)}. A study has one adjudicator."
        )
    adjudicator = adjudicators[0] if adjudicators else None
    if adjudicator:
        check_independent(adjudicator, reviews, where)
    return Rulings(inputs.digest(name), log.head, adjudicator, _by_crop(log, protocol, where))


def _by_crop(log: Log, protocol: Protocol, where: str) -> dict[str, dict[str, int]]:
    values = answers_of(protocol)
    by_crop: dict[str, dict[str, int]] = {}
    for answer in log.answers:
        place = f"{where}, line {answer.line}"
        crop, _, region = answer.item.rpartition("/")
        if crop not in protocol.selected_image_sha256:
            raise MismatchError(
                f"{place}: rules on the crop {crop[:100]!r}, which the protocol does not select."
            )
        ruling = str(answer.values.get(QUESTION))
        if ruling not in values:
            raise MismatchError(
                f"{place}: has the ruling {ruling[:120]!r}, which is no label of the protocol."
            )
        by_crop.setdefault(crop, {})[region] = values[ruling]
    return by_crop
