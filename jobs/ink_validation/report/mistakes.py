"""The report's warnings: what looks like a mistake, though the evidence gate does not ask about it."""

from collections.abc import Iterator

from jobs.formats.maps import INVERTED
from jobs.ink_validation import wordings
from jobs.ink_validation.report.findings import Findings, MapFindings
from jobs.ink_validation.spec import LABELS
from jobs.notes import Note

# A map that never passes this value was probably saved on the next smaller scale.
SMALLER_SCALE = {"uint8": 1, "uint16": 255}


def likely_mistakes(found: Findings) -> list[Note]:
    return [
        *_inverted_inputs(found),
        *_doubtful_maps(found),
        *_missing_evidence(found),
    ]


def _inverted_inputs(found: Findings) -> Iterator[Note]:
    for name, conversions in found.conversions.items():
        if any(each.code == INVERTED.code for each in conversions):
            yield wordings.MIN_IS_WHITE(input=name)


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
        if 0 < peak <= SMALLER_SCALE.get(scale, 0):
            yield wordings.LOW_PEAK(map=each.title, scale=scale, peak=peak)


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
