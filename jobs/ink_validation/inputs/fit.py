"""The stage that checks that a map lies on the labels pixel for pixel, where that is in doubt."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import UPRIGHT, equal_to, strips
from jobs.ink_validation.inputs import placements
from jobs.ink_validation.inputs.contest import Contest, compare
from jobs.ink_validation.inputs.ground_truth import GroundTruth
from jobs.ink_validation.inputs.shapes import RESIZE, looks_rescaled, looks_transposed
from jobs.ink_validation.inputs.sources import Source, open_source
from jobs.ink_validation.inputs.survey import Survey
from jobs.ink_validation.inputs.truth import Truth, open_truth
from jobs.ink_validation.inputs.view import View
from jobs.ink_validation.spec import PREDICTION, Alignment, Shape, describe_shape, is_drawn, role_of
from jobs.notes import Note
from jobs.runtime import Stage
from services.blobs import Blobs
from services.errors import InputError

DOUBTFUL_AUC = 0.7  # below it, a prediction is tried the other ways round


class FitShard(BaseModel, frozen=True):
    source: Source
    labels: Source
    truth: Truth
    view: View
    is_turned: bool  # by its own orientation tag or the labels', but not by both alike
    is_declared_aligned: bool  # with --align, the user says that the maps share their top-left corner


class Fit(BaseModel, frozen=True):
    better: Note | None  # what to do to the map, so that it follows the labels clearly better


def check_fit(shard: FitShard, blobs: Blobs) -> Fit:
    """A misplaced map is refused if the job cropped, turned or moved it, or if there can be no doubt."""
    source = shard.source
    contests = [] if is_drawn(source.name) else _contests(shard, blobs)
    is_cropped = source.shape != shard.labels.shape

    for description, contest in contests:
        if not contest.favours_other:
            continue
        if is_cropped or shard.is_turned or source.reading.position:
            raise InputError(_misplaced(shard, description, contest))
        if contest.proves_other and not shard.is_declared_aligned:
            raise InputError(_wrong_way_round(source, description, contest))
        return Fit(better=description)

    # The scores of a control or a weak model show nothing either way, and a mask has none.
    is_proven = bool(contests) and all(contest.favours_given for _, contest in contests)
    if is_cropped and not is_proven:
        _check_shape(source, shard.labels, blobs)
    return Fit(better=None)


def _name_of_map(shard: FitShard) -> str:
    return shard.source.name


FIT = Stage(
    name="ink-fit",
    version=1,
    arguments=FitShard,
    result=Fit,
    compute=check_fit,
    label=_name_of_map,
    checks_input=True,
)


def fit_shards(
    labels: Source,
    prediction: Source,
    others: Sequence[Source],
    surveys: Mapping[str, Survey],
    ground: GroundTruth,
    roc_auc: float | None,
    align: Alignment | None,
) -> list[FitShard]:
    """One for each input whose place is in doubt. `others` are the prediction's masks and controls."""

    def turn_of(source: Source) -> int:
        return UPRIGHT if source.reading.as_stored else surveys[source.name].orientation

    def frame_of(source: Source) -> tuple[object, ...]:
        return source.shape, turn_of(source), source.reading.position

    # An input with the prediction's size, orientation and position stands or falls with it.
    doubtful = [each for each in others if frame_of(each) not in (frame_of(labels), frame_of(prediction))]
    is_poor = roc_auc is not None and roc_auc < DOUBTFUL_AUC
    if is_poor or frame_of(prediction) != frame_of(labels):
        doubtful.insert(0, prediction)

    shards = []
    for source in doubtful:
        shards.append(
            FitShard(
                source=source,
                labels=labels,
                truth=ground.truth,
                view=ground.view,
                is_turned=turn_of(source) != turn_of(labels),
                is_declared_aligned=align is not None,
            )
        )
    return shards


def _contests(shard: FitShard, blobs: Blobs) -> list[tuple[Note, Contest]]:
    """Each other placement of the scores against the given one, with the best fit first."""
    label_shape = shard.labels.shape
    stored = shard.source.as_stored()
    score_shape = stored.shape
    position = shard.source.reading.position
    own = placements.AS_GIVEN
    others = []
    if position:
        own = placements.declared(position.scale, *position.offset)
        others += placements.misdeclared(position)
    elif score_shape != label_shape:
        others += placements.resized_or_moved(label_shape, score_shape)
    if role_of(stored.name) == PREDICTION or shard.is_turned:  # a control may be mirrored on purpose
        others += placements.turned_or_mirrored(label_shape, score_shape)

    view = shard.view
    with (
        open_source(stored, blobs) as scores,
        open_truth(shard.truth, blobs) as truth,
    ):
        labels, mask = view.sample_truth(truth)
        given, *grids = placements.sample_scores(scores, [own, *others], view.rows, view.columns)

    contests = []
    for placement, grid in zip(others, grids, strict=True):
        contest = compare(labels, mask, given, grid)
        if contest:
            contests.append((placement.description, contest))
    return sorted(contests, key=lambda each: -each[1].other)


def _misplaced(shard: FitShard, description: Note, contest: Contest) -> str:
    advice = f"Save it that way, with the labels' {describe_shape(shard.labels.shape)}."
    if shard.source.reading.position:
        advice = f"Check its declared scale and offset. Otherwise: {advice}"
    if shard.is_turned:
        advice = f"If an orientation tag is left over, pass --ignore-orientation. Otherwise: {advice}"
    return (
        f"{shard.source.name}: does not lie on the labels. Its scores have a correlation of "
        f"{contest.given:.2f} with them, and of {contest.other:.2f} once it is {description}. {advice}"
    )


def _wrong_way_round(source: Source, description: Note, contest: Contest) -> str:
    return (
        f"{source.name}: is the wrong way round. Its scores have a correlation of {contest.given:.2f} with "
        f"the labels, and of {contest.other:.2f} once it is {description}. Save it that way. If it is meant "
        "to be scored as it is, pass --align top-left."
    )


def _check_shape(source: Source, labels: Source, blobs: Blobs) -> None:
    """Padding is blank. Where the sizes suggest another cause, what would be cut off must be blank too."""
    if looks_transposed(source.shape, labels.shape):
        cause = "It may be transposed or turned: save it the same way round as the labels."
    elif looks_rescaled(source.shape, labels.shape):
        cause = f"It may be at another scale: {RESIZE}."
    else:
        return
    if _is_blank_beyond(source, labels.shape, blobs) and _is_blank_beyond(labels, source.shape, blobs):
        return
    raise InputError(
        f"{source.name}: has {describe_shape(source.shape)}, and the labels have "
        f"{describe_shape(labels.shape)}. What --align top-left would cut off is not blank, as padding is. "
        f"{cause} If the two do share their scale and corner, crop or pad it to the labels' size."
    )


def _is_blank_beyond(source: Source, shape: Shape, blobs: Blobs) -> bool:
    """Whether the map holds one value, or none, outside the top-left area of this shape."""
    height, width = shape
    if source.shape[0] <= height and source.shape[1] <= width:
        return True
    blank = None
    with open_source(source, blobs) as opened:
        for top, bottom in strips(0, opened.height, opened.width):
            is_beyond = ~opened.missing(top, bottom)
            is_beyond[: max(0, height - top), :width] = False
            values = opened.read(top, bottom)[is_beyond]
            if len(values) == 0:
                continue
            if blank is None:
                blank = values[0].item()
            if not np.all(equal_to(values, blank)):
                return False
    return True
