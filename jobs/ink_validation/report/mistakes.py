"""The report's warnings: what looks like a mistake, though the evidence gate does not ask about it."""

from collections.abc import Iterator, Mapping

from jobs.formats.maps import INVERTED, UPRIGHT
from jobs.formats.maps.wordings import ABSENT_CHUNKS
from jobs.ink_validation import wordings
from jobs.ink_validation.inputs.ground_truth import GroundTruth
from jobs.ink_validation.inputs.scales import fits_smaller_scale
from jobs.ink_validation.inputs.sources import Source
from jobs.ink_validation.inputs.survey import Survey
from jobs.ink_validation.report.findings import Findings
from jobs.ink_validation.scoring.metrics import Metrics
from jobs.ink_validation.scoring.stage import Scored
from jobs.ink_validation.spec import FULL_SCALE, LABELS, is_drawn, typed_name
from jobs.notes import Note

INVERTED_AUC = 0.4  # a useless model's AUC lies nearer to one half


def likely_mistakes(found: Findings) -> list[Note]:
    better_fit = [wordings.BETTER_FIT(change=found.better_fit)] if found.better_fit else []
    return [
        *doubtful_conversions(found.conversions),
        *inverted_scores(found.prediction.scored.metrics),
        *doubtful_pixels(found.ground, found.surveys),
        *better_fit,
        *turned_alone(found.sources, found.surveys),
        *_doubtful_maps(found),
        *_missing_evidence(found),
    ]


def doubtful_conversions(by_input: Mapping[str, list[Note]]) -> Iterator[Note]:
    for name, conversions in by_input.items():
        for each in conversions:
            if each.code == INVERTED.code:
                yield wordings.MIN_IS_WHITE(input=name)
            # Labels and masks are mostly blank, and a model's scores seldom are.
            if each.code == ABSENT_CHUNKS.code and not is_drawn(name):
                yield wordings.ABSENT_CHUNKS(input=name, absence=each)


def inverted_scores(metrics: Metrics) -> Iterator[Note]:
    ink_share = metrics.ground_truth_ink_pixels / metrics.pixels
    if metrics.roc_auc is None or metrics.roc_auc >= 0.5:
        return
    if ink_share > 0.5:
        yield wordings.MOSTLY_INK(share=ink_share)
    elif metrics.roc_auc < INVERTED_AUC:
        yield wordings.INVERTED_SCORES(roc_auc=metrics.roc_auc)


def doubtful_pixels(ground: GroundTruth, surveys: Mapping[str, Survey]) -> Iterator[Note]:
    if ground.noise_pixels:
        yield wordings.MASK_NOISE(pixels=ground.noise_pixels)
    for name, survey in surveys.items():
        if survey.tagged_mark is not None:
            yield wordings.TAGGED_MARK(input=typed_name(name), value=survey.tagged_mark)
    for name, pixels in ground.unscored.by_input.items():
        if pixels:
            yield wordings.UNSCORED(input=name, pixels=pixels)


def turned_alone(sources: Mapping[str, Source], surveys: Mapping[str, Survey]) -> Iterator[Note]:
    tags = {survey.orientation for survey in surveys.values()}
    for name, survey in surveys.items():
        is_turned = survey.orientation != UPRIGHT and not sources[name].reading.as_stored
        if is_turned and len(tags) > 1:
            yield wordings.TURNED_ALONE(input=name)


def doubtful_scale(title: str, scored: Scored, is_prediction: bool) -> Iterator[Note]:
    scale = scored.scale
    peak = float(scored.peak)
    if fits_smaller_scale(scale, peak):
        yield wordings.LOW_PEAK(map=title, scale=scale, peak=peak)
    elif is_prediction and 0 < peak < scored.metrics.threshold * FULL_SCALE[scale]:
        yield wordings.NOTHING_PASSES(scale=scale, peak=peak)


def is_copy(own: Metrics, others: Metrics, is_same_file: bool) -> bool:
    """A copy that was saved in another format has other bytes, and still the same figures."""
    if own.roc_auc in (None, 0, 0.5, 1):  # different maps reach these too
        return is_same_file
    return own.roc_auc == others.roc_auc and own.confusion == others.confusion


def _doubtful_maps(found: Findings) -> Iterator[Note]:
    for index, each in enumerate(found.maps):
        for earlier in found.maps[:index]:
            is_same_file = each.source.sha256 == earlier.source.sha256
            if is_copy(each.scored.metrics, earlier.scored.metrics, is_same_file):
                yield wordings.COPY(map=each.title, original=earlier.title)
                break
        if each.source.sha256 == found.sources[LABELS].sha256:
            yield wordings.SAME_AS_LABELS(map=each.title)
        yield from doubtful_scale(each.title, each.scored, is_prediction=index == 0)


def _missing_evidence(found: Findings) -> Iterator[Note]:
    parameters = found.parameters
    ink_pixels = found.prediction.scored.metrics.ground_truth_ink_pixels
    if ink_pixels == 0 and parameters.label_scale in ("uint8", "uint16"):
        yield wordings.NO_LABEL_PASSES()
    if found.overlap and found.overlap.training_pixels == 0:
        yield wordings.EMPTY_TRAINING_MASK()
    if not parameters.checkpoint_sha256:
        yield wordings.NO_CHECKPOINT()
