"""The report's warnings: what looks like a mistake, though the evidence gate does not ask about it."""

from collections.abc import Iterator

from jobs.formats.maps import INVERTED, UPRIGHT
from jobs.ink_validation import wordings
from jobs.ink_validation.inputs.scales import fits_smaller_scale
from jobs.ink_validation.report.findings import Findings, MapFindings
from jobs.ink_validation.spec import FULL_SCALE, LABELS, typed_name
from jobs.notes import Note

INVERTED_AUC = 0.4  # a useless model's AUC lies nearer to one half


def likely_mistakes(found: Findings) -> list[Note]:
    return [
        *_inverted_inputs(found),
        *_doubtful_pixels(found),
        *_doubtful_placement(found),
        *_doubtful_maps(found),
        *_missing_evidence(found),
    ]


def _inverted_inputs(found: Findings) -> Iterator[Note]:
    for name, conversions in found.conversions.items():
        if any(each.code == INVERTED.code for each in conversions):
            yield wordings.MIN_IS_WHITE(input=name)

    metrics = found.prediction.scored.metrics
    ink_share = metrics.ground_truth_ink_pixels / metrics.pixels
    if metrics.roc_auc is None or metrics.roc_auc >= 0.5:
        return
    if ink_share > 0.5:
        yield wordings.MOSTLY_INK(share=ink_share)
    elif metrics.roc_auc < INVERTED_AUC:
        yield wordings.INVERTED_SCORES(roc_auc=metrics.roc_auc)


def _doubtful_pixels(found: Findings) -> Iterator[Note]:
    if found.ground.noise_pixels:
        yield wordings.MASK_NOISE(pixels=found.ground.noise_pixels)
    for name, survey in found.surveys.items():
        if survey.tagged_mark is not None:
            yield wordings.TAGGED_MARK(input=typed_name(name), value=survey.tagged_mark)
    for name, pixels in found.ground.unscored.by_input.items():
        if pixels:
            yield wordings.UNSCORED(input=name, pixels=pixels)


def _doubtful_placement(found: Findings) -> Iterator[Note]:
    if found.better_fit:
        yield wordings.BETTER_FIT(change=found.better_fit)

    tags = {survey.orientation for survey in found.surveys.values()}
    for name, survey in found.surveys.items():
        is_turned = survey.orientation != UPRIGHT and not found.sources[name].reading.as_stored
        if is_turned and len(tags) > 1:
            yield wordings.TURNED_ALONE(input=name)


def _doubtful_maps(found: Findings) -> Iterator[Note]:
    for index, each in enumerate(found.maps):
        for earlier in found.maps[:index]:
            if _is_copy(each, earlier):
                yield wordings.COPY(map=each.title, original=earlier.title)
                break

        if each.source.sha256 == found.sources[LABELS].sha256:
            yield wordings.SAME_AS_LABELS(map=each.title)

        scale = each.scored.scale
        peak = float(each.scored.peak)
        if fits_smaller_scale(scale, peak):
            yield wordings.LOW_PEAK(map=each.title, scale=scale, peak=peak)
        elif index == 0 and 0 < peak < found.parameters.threshold * FULL_SCALE[scale]:
            yield wordings.NOTHING_PASSES(scale=scale, peak=peak)


def _is_copy(one: MapFindings, other: MapFindings) -> bool:
    """A copy that was saved in another format has other bytes, and still the same figures."""
    own = one.scored.metrics
    others = other.scored.metrics
    if own.roc_auc in (None, 0, 0.5, 1):  # different maps reach these too
        return one.source.sha256 == other.source.sha256
    return own.roc_auc == others.roc_auc and own.confusion == others.confusion


def _missing_evidence(found: Findings) -> Iterator[Note]:
    parameters = found.parameters
    ink_pixels = found.prediction.scored.metrics.ground_truth_ink_pixels
    if ink_pixels == 0 and parameters.label_scale in ("uint8", "uint16"):
        yield wordings.NO_LABEL_PASSES()
    if found.overlap and found.overlap.training_pixels == 0:
        yield wordings.EMPTY_TRAINING_MASK()
    if not parameters.checkpoint_sha256:
        yield wordings.NO_CHECKPOINT()
