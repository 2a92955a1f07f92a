"""Everything that the reviews say of one crop, and the mask or the deferral that follows from it."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel, Field

from jobs.formats.crops import IGNORED, TARGET, Pixels, Size
from jobs.formats.regions import flags_of
from jobs.formats.schema_2 import needs_schema_2
from jobs.formats.snapshot import Record
from jobs.notes import Note
from jobs.positive_holdout import wordings
from jobs.positive_holdout.labels.consensus import Marks, class_marks_of, consensus_mask, marks_of
from jobs.positive_holdout.labels.schemas import Review, Sample
from jobs.positive_holdout.protocol.schema import Consensus, Protocol
from services.errors import Problems


class Opinion(BaseModel, frozen=True):
    """One reviewer's sample of a crop."""

    review: str  # its input name, for messages
    reviewer: str
    sample: Sample = Field(union_mode="left_to_right")


class Labels(BaseModel, frozen=True):
    """All that decides a crop's mask, and whether it is deferred."""

    size: Size
    opinions: list[Opinion]
    minimum_positive_pixels: int
    complete: bool
    no_data: list[int] | None  # as runs
    classes: dict[str, int] | None = needs_schema_2(None)
    consensus: Consensus = needs_schema_2("unanimous")

    def marks(self) -> list[Marks]:
        """Each reviewer's pixels."""
        problems = Problems()
        marks = []
        for opinion in self.opinions:
            with problems.collect():
                marks.append(self._marks_of(opinion))
        problems.raise_any()
        return marks

    def _marks_of(self, opinion: Opinion) -> Marks:
        if self.classes:
            return class_marks_of(opinion.sample, self.size, opinion.review, self.classes)
        return marks_of(opinion.sample, self.size, opinion.review, complete=self.complete)

    def decide(self, marks: list[Marks]) -> tuple[Pixels, Note | None]:
        """The mask, and the reason if the crop is deferred. A deferred crop's mask is wholly ignored."""
        mask = consensus_mask(marks, self.consensus)
        lacks_data = flags_of(self.no_data, self.size)
        mask[lacks_data] = IGNORED
        deferral = self._deferral(mask)
        if deferral is not None:
            mask.fill(IGNORED)
        return mask, deferral

    def _deferral(self, mask: Pixels) -> Note | None:
        reviewers = []
        for opinion in self.opinions:
            if opinion.sample.decision == "defer":
                reviewers.append(opinion.reviewer)
        if reviewers:
            return wordings.DEFERRED_BY(reviewers=reviewers)

        pixels = np.count_nonzero(mask == TARGET)
        if pixels < self.minimum_positive_pixels:
            return wordings.TOO_FEW_PIXELS(pixels=pixels, minimum=self.minimum_positive_pixels)
        return None


def labels_by_crop(
    records: Sequence[Record], reviews: Mapping[str, Review], protocol: Protocol
) -> dict[str, Labels]:
    """`reviews` are by their input names, and have a sample for each record."""
    opinions: dict[str, list[Opinion]] = {record.id: [] for record in records}
    for name, review in reviews.items():
        for sample in review.samples:
            opinion = Opinion(review=name, reviewer=review.reviewer, sample=sample)
            opinions[sample.id].append(opinion)

    labels = {}
    for record in records:
        labels[record.id] = Labels(
            size=protocol.size_of(record.id),
            opinions=opinions[record.id],
            minimum_positive_pixels=protocol.minimum_positive_pixels,
            complete=protocol.complete_labels,
            no_data=record.no_data_runs,
            classes=protocol.classes,
            consensus=protocol.consensus,
        )
    return labels
