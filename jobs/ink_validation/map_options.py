"""What both ink jobs do with the options that say how maps are read and lined up."""

from collections.abc import Collection
from dataclasses import dataclass

from jobs.ink_validation import spec
from jobs.ink_validation.inputs import options
from jobs.ink_validation.inputs.georeferences import check_georeferences
from jobs.ink_validation.inputs.offering import Offering
from services.errors import Problems


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    """As the user gave them. `jobs.ink_validation.inputs.flags` says what each one means."""

    threshold: float
    prediction_scale: spec.PredictionScale
    label_scale: spec.LabelScale
    label_threshold: float | None
    mask_rule: spec.MaskRule
    mask_threshold: float | None
    nodata: list[str]
    paint_in_alpha: list[str]
    ignore_orientation: bool
    ignore_georeference: bool
    align: spec.Alignment | None

    def check(self, problems: Problems) -> None:
        """Adds the faults that show without opening a file."""
        with problems.collect():
            options.check_share("--threshold", self.threshold)
        with problems.collect():
            options.check_label_rule(self.label_scale, self.label_threshold)
        with problems.collect():
            options.check_mask_rule(self.mask_rule, self.mask_threshold)

    def readings_of(self, names: Collection[str]) -> dict[str, spec.Reading]:
        return options.parse_readings(names, self.nodata, self.paint_in_alpha, self.ignore_orientation)

    def check_segment(self, maps: Offering, names: list[str], labels: str, mask: str | None) -> None:
        """Checks the georeferences and the mask files of the maps that lie on one set of labels."""
        if not self.ignore_georeference:
            shapes = {name: maps.shapes[name] for name in names}
            check_georeferences(maps.inputs, shapes, maps.readings, labels)
        maps.check_mask_files(names, mask)

    def settings(self, maps: Offering, *, tile_size: int, resamples: int, seed: int) -> spec.MapSettings:
        """The parameters that both jobs have, once every map has been offered."""
        return spec.MapSettings(
            shapes=dict(sorted(maps.shapes.items())),
            align=self.align,
            prediction_scale=self.prediction_scale,
            label_scale=self.label_scale,
            label_threshold=self.label_threshold,
            mask_rule=self.mask_rule,
            threshold=self.threshold,
            tile_size=tile_size,
            resamples=resamples,
            seed=seed,
            mask_threshold=self.mask_threshold,
            readings=dict(sorted(maps.readings.items())),
            plain=sorted(maps.plain),
        )
