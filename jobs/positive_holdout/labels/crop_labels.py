"""Everything that the reviews say of one crop, and the mask or the deferral that follows from it."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel, Field

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels, Size
from jobs.formats.regions import Flags, flags_of
from jobs.formats.schema_2 import needs_schema_2
from jobs.formats.snapshot import Record
from jobs.notes import Note
from jobs.positive_holdout import wordings
from jobs.positive_holdout.labels.consensus import Marks, class_marks_of, consensus_mask, marks_of
from jobs.positive_holdout.labels.schemas import Review, Sample
from jobs.positive_holdout.protocol.adjudication import Adjudication
from jobs.positive_holdout.protocol.schema import Consensus, Protocol
from jobs.positive_holdout.rulings.reading import RULINGS, Rulings
from jobs.positive_holdout.rulings.regions import Region, find_regions, is_contested
from services.errors import MismatchError, Problems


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
    adjudication: Adjudication | None = needs_schema_2(None)
    rulings: dict[str, int] = needs_schema_2({})  # a mask's value, by the name of a disputed region

    @property
    def values(self) -> dict[str, int]:
        """Each label's value in a mask."""
        return self.classes or {"target": TARGET, "background": BACKGROUND}

    @property
    def deferring_reviewers(self) -> list[str]:
        return [opinion.reviewer for opinion in self.opinions if opinion.sample.decision == "defer"]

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

    def is_disputed(self, marks: list[Marks]) -> Flags:
        """Before any ruling. A crop that a reviewer deferred is never scored, so it has no dispute."""
        if self.deferring_reviewers:
            return flags_of(None, self.size)
        votes = np.stack([each.votes for each in marks])
        is_unscored = consensus_mask(marks, self.consensus) == IGNORED
        has_data = ~flags_of(self.no_data, self.size)
        return np.asarray(is_unscored & has_data & is_contested(votes, has_classes=bool(self.classes)))

    def disputed_regions(self, marks: list[Marks]) -> list[Region]:
        """Those that the protocol puts to an adjudicator."""
        if self.adjudication is None:
            return []
        votes = np.stack([each.votes for each in marks])
        return find_regions(votes, self.is_disputed(marks), self.adjudication.minimum_width)

    def settled_mask(self, marks: list[Marks]) -> Pixels:
        """The reviewers' consensus, with the rulings on what they disputed."""
        mask = consensus_mask(marks, self.consensus)
        if not self.rulings:
            return mask
        regions = {region.name: region for region in self.disputed_regions(marks)}
        for name, value in self.rulings.items():
            if name not in regions:
                raise MismatchError(
                    f"{RULINGS}: rules on a region of {self.opinions[0].sample.id} that these reviews do not "
                    "dispute under this protocol. Give the protocol under which it was ruled on."
                )
            np.put(mask, regions[name].pixels, value)
        return mask

    def decide(self, marks: list[Marks]) -> tuple[Pixels, Note | None]:
        """The mask, and the reason if the crop is deferred. A deferred crop's mask is wholly ignored."""
        mask = self.settled_mask(marks)
        lacks_data = flags_of(self.no_data, self.size)
        mask[lacks_data] = IGNORED
        deferral = self._deferral(mask)
        if deferral is not None:
            mask.fill(IGNORED)
        return mask, deferral

    def _deferral(self, mask: Pixels) -> Note | None:
        if self.deferring_reviewers:
            return wordings.DEFERRED_BY(reviewers=self.deferring_reviewers)

        pixels = np.count_nonzero(mask == TARGET)
        if pixels < self.minimum_positive_pixels:
            return wordings.TOO_FEW_PIXELS(pixels=pixels, minimum=self.minimum_positive_pixels)
        return None


def labels_by_crop(
    records: Sequence[Record],
    reviews: Mapping[str, Review],
    protocol: Protocol,
    rulings: Rulings | None = None,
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
            adjudication=protocol.adjudication,
            rulings=rulings.by_crop.get(record.id, {}) if rulings else {},
        )
    return labels
