"""A ranking's answer in one sentence, its limitations, and its warnings of likely mistakes."""

import math
from collections.abc import Iterator

from jobs.ink_validation import wordings as ink_wordings
from jobs.ink_validation.ranking import wordings
from jobs.ink_validation.ranking.findings import Findings, Placing
from jobs.ink_validation.ranking.spec import POOLED, Entry, Segment
from jobs.ink_validation.report import mistakes
from jobs.notes import Note


def answer(found: Findings) -> Note:
    if not found.placings[POOLED]:
        return wordings.NONE_POOLED()
    best, *others = found.placings[POOLED]
    roc_auc = best.metrics.roc_auc
    if roc_auc is None:
        return wordings.NO_AUC(missing=best.metrics.missing_class)
    if not others:
        return wordings.LONE_MODEL(model=best.model, roc_auc=roc_auc)

    models = 1 + len(others)
    rivals = rivals_of_best(others)
    if not rivals:
        return wordings.CLEAR_WINNER(model=best.model, models=models, roc_auc=roc_auc)
    return wordings.OPEN_CONTEST(model=best.model, models=models, roc_auc=roc_auc, rivals=rivals)


def rivals_of_best(others: list[Placing]) -> list[str]:
    """The models that could be the best in its place. There are none if it is clearly ahead of all."""
    not_behind = [each.model for each in others if not _is_clearly_behind(each)]
    could_be_first = [each.model for each in others if each.standing and each.standing.best_rank == 1]
    return could_be_first or not_behind


def _is_clearly_behind(placing: Placing) -> bool:
    """Behind the best model of its segment."""
    ci = placing.standing.from_best.ci if placing.standing else None
    return ci is not None and ci[1] < 0


def limitations() -> list[Note]:
    return [
        wordings.THESE_SEGMENTS(),
        wordings.WINNER_FLATTERED(),
        wordings.POOLING(),
        wordings.NO_READINESS(),
    ]


def warnings(found: Findings) -> list[Note]:
    """Those about the ranking come first, and then those about each segment and its maps."""
    parameters = found.parameters
    notes = [*_not_pooled(found), *_other_leaders(found)]
    for name, placings in found.placings.items():
        of_segment = [*placings[0].limits["roc_auc"].warnings] if placings else []
        if name != POOLED:
            of_segment += _of_segment(found, name, parameters.segments[name])
        notes += [wordings.ON_SEGMENT(segment=name, warning=note) for note in of_segment]

        for placing in placings:
            of_model = list(_unbeaten_controls(placing))
            if name != POOLED:
                of_model += _of_entry(found, name, placing.model)
            notes += [wordings.OF_MODEL(model=placing.model, segment=name, warning=note) for note in of_model]
    notes += mistakes.doubtful_conversions(found.conversions)
    if parameters.ignored_columns:
        notes.append(wordings.IGNORED_COLUMNS(columns=parameters.ignored_columns))
    return notes


def _not_pooled(found: Findings) -> Iterator[Note]:
    parameters = found.parameters
    for model in parameters.models:
        if lacked := parameters.segments_lacked_by(model):
            yield wordings.NOT_POOLED(model=model, segments=lacked)
    for placing in found.placings[POOLED]:
        controls: set[str] = set()
        for segment in parameters.segments.values():
            controls.update(segment.entries[placing.model].controls)
        for control in sorted(controls - {each.name for each in placing.controls}):
            yield wordings.CONTROL_NOT_POOLED(control=control, model=placing.model)


def _other_leaders(found: Findings) -> Iterator[Note]:
    if not found.placings[POOLED]:
        return
    winner = found.placings[POOLED][0].model
    for segment, placings in found.placings.items():
        if any(each.model == winner and _is_clearly_behind(each) for each in placings):
            yield wordings.OTHER_LEADER(segment=segment, model=placings[0].model)


def _unbeaten_controls(placing: Placing) -> Iterator[Note]:
    for control in placing.controls:
        if control.gain and control.gain.ci and control.gain.ci[0] <= 0:
            yield wordings.CONTROL_NOT_BEATEN(control=control.name)


def _of_segment(found: Findings, name: str, segment: Segment) -> Iterator[Note]:
    ground = found.grounds[name]
    surveys = {each: found.surveys[each] for each in segment.inputs}
    yield from mistakes.doubtful_pixels(ground, surveys)
    yield from mistakes.turned_alone(found.sources, surveys)

    metrics = found.placings[name][0].metrics
    if not metrics.both_classes_present:
        yield wordings.NO_AUC(missing=metrics.missing_class)
    if metrics.ground_truth_ink_pixels == 0 and found.parameters.label_scale in ("uint8", "uint16"):
        yield ink_wordings.NO_LABEL_PASSES()
    scored_share = math.prod(ground.truth.shape) / math.prod(found.sources[segment.labels].shape)
    if segment.mask is None and scored_share < 1:
        yield wordings.CROPPED(share=scored_share)
    first_alike = next(other for other, each in found.grounds.items() if each.truth == ground.truth)
    if first_alike != name and metrics.both_classes_present:
        yield wordings.SAME_LABELS(other=first_alike)


def _of_entry(found: Findings, name: str, model: str) -> Iterator[Note]:
    segment = found.parameters.segments[name]
    entry = segment.entries[model]
    scored = found.scored[entry.prediction]
    if entry.training_mask:
        overlap = found.overlaps[entry.training_mask].overlap_pixels
        if overlap:
            yield wordings.TRAINED_ON(overlap_pixels=overlap, pixels=scored.metrics.pixels)
    if entry.prediction in found.better_fits:
        yield ink_wordings.BETTER_FIT(change=found.better_fits[entry.prediction])
    yield from mistakes.inverted_scores(scored.metrics)
    yield from mistakes.doubtful_scale("prediction", scored, is_prediction=True)
    for control, own in entry.controls.items():
        yield from mistakes.doubtful_scale(f"control {control}", found.scored[own], is_prediction=False)
    yield from _copies(found, name, model, entry)


def _copies(found: Findings, name: str, model: str, entry: Entry) -> Iterator[Note]:
    """A slip in the table is likelier than two maps that are the same."""
    segments = found.parameters.segments
    digest = found.sources[entry.prediction].sha256
    metrics = found.scored[entry.prediction].metrics
    if digest == found.sources[segments[name].labels].sha256:
        yield ink_wordings.SAME_AS_LABELS(map="prediction")

    originals = {f"control {control}": own for control, own in entry.controls.items()}
    for other, each in segments[name].entries.items():
        if other < model:
            originals[f"model {other}"] = each.prediction
    for title, original in originals.items():
        if mistakes.is_copy(
            metrics, found.scored[original].metrics, digest == found.sources[original].sha256
        ):
            yield ink_wordings.COPY(map="prediction", original=title)
            break

    for other, segment in segments.items():
        elsewhere = segment.entries.get(model)
        if other >= name or elsewhere is None or found.sources[elsewhere.prediction].sha256 != digest:
            continue
        # Two masks may cut one surface into two segments, and then the labels are the same as well.
        if found.sources[segment.labels].sha256 != found.sources[segments[name].labels].sha256:
            yield wordings.SAME_PREDICTION(other=other)
            break
