"""Offers a run's maps to its submission, with the checks that need no more than their headers."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from jobs.formats.maps.shades import EITHER_MARKS
from jobs.formats.maps.storage import check_kept_class_numbers
from jobs.ink_validation import spec
from jobs.ink_validation.inputs import sidecars
from jobs.ink_validation.inputs.advice import take_census
from jobs.ink_validation.inputs.declarations import Declaration
from jobs.ink_validation.inputs.drawn import Labels
from jobs.ink_validation.inputs.looks import first_ink_digest
from jobs.ink_validation.inputs.scales import Scaled
from jobs.ink_validation.inputs.sources import needs_survey, open_input
from jobs.ink_validation.inputs.stores import offer_map, take_map
from jobs.ink_validation.spec import AS_TAGGED, LABELS, MapSettings, Position, Reading, Shape
from jobs.runtime import Submission
from jobs.runtime.inputs import LocalInputs
from jobs.runtime.ledger import PATCHES
from services.errors import InputError


@dataclass
class Offering:
    """What the headers say, by input. They come before hashing, so a file past the limits fails at once."""

    inputs: LocalInputs
    prediction_scale: spec.PredictionScale
    label_scale: spec.LabelScale
    readings: dict[str, Reading]
    shapes: dict[str, Shape] = field(default_factory=dict)
    plain: list[str] = field(default_factory=list)  # those that need no survey

    def add(self, name: str, path: Path) -> None:
        offer_map(self.inputs, name, path)
        stated = self.readings.get(name, AS_TAGGED)
        reading = sidecars.with_sidecar_value(path, name, stated)
        if reading != stated:
            self.readings[name] = reading

        with open_input(path, name, self.inputs.where(name), reading) as source:
            if spec.role_of(name) == LABELS:  # each rule refuses a type of value that it cannot read
                Labels(source, self.label_scale, None)
            elif not spec.is_drawn(name):
                Scaled(source, self.prediction_scale)
            if spec.is_drawn(name) and source.marks_either:
                raise InputError(f"{self.inputs.where(name)}: {EITHER_MARKS}")
            may_hold_classes = spec.is_drawn(name) or self.prediction_scale == "unit"
            if source.lossy and may_hold_classes:
                check_kept_class_numbers(source.lossy, take_census(source).peak, self.inputs.where(name))
            self.shapes[name] = source.shape
            if not needs_survey(source):
                self.plain.append(name)

    def lay_on_labels(self, name: str, declared: Declaration, labels: str) -> None:
        """From here on, the map has the labels' shape."""
        if name not in self.shapes or labels not in self.shapes:  # it was refused, with its own message
            return
        position = Position(
            scale=declared.scale,
            offset=declared.offset,
            stored=self.shapes[name],
            onto=self.shapes[labels],
        )
        reading = self.readings.get(name, AS_TAGGED)
        self.readings[name] = reading.model_copy(update={"position": position})
        self.shapes[name] = position.onto

    def check_mask_files(self, names: list[str], mask: str | None) -> None:
        """`mask` is the validation mask of these inputs, if they have one."""
        scored = None
        if mask:
            scored = (self.inputs.location(mask), self.readings.get(mask, AS_TAGGED))
        for name in names:
            sidecars.check_mask_file(
                self.inputs.location(name), name, self.readings.get(name, AS_TAGGED), scored
            )

    def take_all(self) -> dict[str, str]:
        """Hash every map, and give each one's digest."""
        files = [name for name in self.shapes if self.inputs.has(name)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.inputs.take, files))
        return {name: take_map(self.inputs, name) for name in sorted(self.shapes)}


def name_settings(submission: Submission, settings: MapSettings, others: Mapping[str, object]) -> None:
    """Tell the ledger all that could be varied until the number looks good, the labels' file included."""
    _name_label_pixels(submission, settings)
    named = {
        **others,
        "threshold": settings.threshold,
        "prediction scale": settings.prediction_scale,
        "label scale": settings.label_scale,
        "label threshold": settings.label_threshold,
        "mask rule": settings.mask_rule,
        "mask threshold": settings.mask_threshold,
        "tile size": settings.tile_size,
        "resamples": settings.resamples,
        "seed": settings.seed,
    }
    for name, reading in settings.readings.items():
        named[f"reading of {name}"] = reading.model_dump_json(exclude_defaults=True)
    for name, value in named.items():
        if value is not None:
            submission.name_conditions({name: str(value)})


def _name_label_pixels(submission: Submission, settings: MapSettings) -> None:
    for name in settings.shapes:
        if spec.role_of(name) != LABELS:
            continue
        path = submission.inputs.location(name)
        # The run itself says what is wrong with a file.
        with suppress(InputError), open_input(path, name, name, settings.reading_of(name)) as labels:
            if digest := first_ink_digest(labels):
                submission.looks_at(PATCHES, [digest])
