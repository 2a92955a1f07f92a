"""The stage that checks that a map lies on the labels pixel for pixel, where that is in doubt."""

from collections.abc import Mapping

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
from jobs.ink_validation.spec import DRAWN_INPUTS, LABELS, PREDICTION, Shape, describe_shape
from jobs.notes import Note
from jobs.runtime import Run, Stage
from services.blobs import Blobs
from services.errors import InputError

DOUBTFUL_AUC = 0.7  # below it, a prediction is tried the other ways round


class FitShard(BaseModel, frozen=True):
    source: Source
    labels: Source
    truth: Truth
    view: View
    is_turned: bool  # by its own orientation tag or the labels', but not by both alike


class Fit(BaseModel, frozen=True):
    better: Note | None  # what to do to the map, so that it follows the labels clearly better


def check_fit(shard: FitShard, blobs: Blobs) -> Fit:
    """A misplaced map is refused if the job cropped or turned it. Any other is scored as the user gave it."""
    source = shard.source
    contests = [] if source.name in DRAWN_INPUTS else _contests(shard, blobs)
    is_cropped = source.shape != shard.labels.shape

    for description, contest in contests:
        if not contest.favours_other:
            continue
        if is_cropped or shard.is_turned:
            raise InputError(_misplaced(shard, description, contest))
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


def check_fits(
    run: Run,
    sources: Mapping[str, Source],
    surveys: Mapping[str, Survey],
    ground: GroundTruth,
    roc_auc: float | None,
) -> Note | None:
    """Refuse any input that is misplaced. Returns what would make the prediction fit better, if anything."""
    turns = {}
    for name, source in sources.items():
        turns[name] = UPRIGHT if source.reading.as_stored else surveys[name].orientation
    frames = {name: (source.shape, turns[name]) for name, source in sources.items()}

    # An input with the prediction's size and orientation stands or falls with it.
    doubtful = [name for name in sources if frames[name] not in (frames[LABELS], frames[PREDICTION])]
    is_poor = roc_auc is not None and roc_auc < DOUBTFUL_AUC
    if is_poor or frames[PREDICTION] != frames[LABELS]:
        doubtful.insert(0, PREDICTION)
    if not doubtful:
        return None

    shards = []
    for name in doubtful:
        shards.append(
            FitShard(
                source=sources[name],
                labels=sources[LABELS],
                truth=ground.truth,
                view=ground.view,
                is_turned=turns[name] != turns[LABELS],
            )
        )
    return run.map(FIT, shards)[0].better


def _contests(shard: FitShard, blobs: Blobs) -> list[tuple[Note, Contest]]:
    """Each other placement of the scores against the given one, with the best fit first."""
    label_shape = shard.labels.shape
    score_shape = shard.source.shape
    others = []
    if score_shape != label_shape:
        others += placements.resized_or_moved(label_shape, score_shape)
    if shard.source.name == PREDICTION or shard.is_turned:  # a control may be mirrored on purpose
        others += placements.turned_or_mirrored(label_shape, score_shape)

    view = shard.view
    with (
        open_source(shard.source, blobs) as scores,
        open_truth(shard.truth, blobs) as truth,
    ):
        labels, mask = view.sample_truth(truth)
        given, *grids = placements.sample_scores(
            scores, [placements.AS_GIVEN, *others], view.rows, view.columns
        )

    contests = []
    for placement, grid in zip(others, grids, strict=True):
        contest = compare(labels, mask, given, grid)
        if contest:
            contests.append((placement.description, contest))
    return sorted(contests, key=lambda each: -each[1].other)


def _misplaced(shard: FitShard, description: Note, contest: Contest) -> str:
    advice = f"Save it that way, with the labels' {describe_shape(shard.labels.shape)}."
    if shard.is_turned:
        advice = f"If an orientation tag is left over, pass --ignore-orientation. Otherwise: {advice}"
    return (
        f"{shard.source.name}: does not lie on the labels. Its scores have a correlation of "
        f"{contest.given:.2f} with them, and of {contest.other:.2f} once it is {description}. {advice}"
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
