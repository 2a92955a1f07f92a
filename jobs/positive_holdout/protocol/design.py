"""The probability sample that a protocol holds out, if its crops are the tiles of a `map-sample` bundle.

The protocol has a copy of the design, so that a report can be recomputed without that bundle.
"""

from collections.abc import Collection, Sequence
from typing import Self

from pydantic import Field, model_validator

from jobs.formats.documents import Document
from jobs.formats.sample_design import SampleDesign
from jobs.formats.snapshot import Name, Sha256


class RegisteredDesign(Document, frozen=True):
    bundle: Sha256  # the id of the `map-sample` bundle
    scale: int = Field(gt=0)  # a crop's pixels along one of the map's
    map_classes: dict[str, str]  # the map's name for each class that it has, or for the target
    crops: dict[str, Name]  # by the id of its tile. A tile that no crop shows is left out
    sample: SampleDesign  # that bundle's design.json

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        sample = self.sample
        if sample.unit != "tile":
            raise ValueError("its sample is not one of tiles")
        strays = self.crops.keys() - {unit.id for unit in sample.units}
        if strays:
            raise ValueError(f"crops has {min(strays)!r}, which is no sampled tile")
        if any(stratum.drawn > stratum.units for stratum in sample.strata.values()):
            raise ValueError("a stratum has more sampled tiles than it has tiles")
        unknown = set(self.map_classes.values()) - sample.classes.keys()
        if unknown:
            raise ValueError(f"map_classes has {min(unknown)!r}, which is no class of the map")
        return self

    def check(self, selected: Sequence[str], complete_labels: bool, unweighted: Collection[str]) -> None:
        """`unweighted` names what else the protocol asks for that treats all crops alike."""
        if sorted(self.crops.values()) != sorted(selected):
            raise ValueError("design.crops must name each of selected_ids once, and no other crop")
        if not complete_labels:
            raise ValueError("a design needs complete_labels, since every pixel of a tile counts")
        if unweighted:
            asked = " and ".join(unweighted)
            raise ValueError(f"{asked} would not be weighted by the design. Register without them")
