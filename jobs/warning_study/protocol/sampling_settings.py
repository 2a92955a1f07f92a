"""The table `[sampling]` of `study.toml`: which clips are drawn, and how many."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from jobs.formats.documents import Document
from jobs.warning_study.protocol.values import (
    Cap,
    Count,
    Name,
    Seconds,
    Seed,
    Share,
)

# The settings of `[sampling]` that only one design reads.
_ONLY_IN = {
    "registered": (
        "allocation",
        "cap",
        "silent_clips",
        "silent_cap",
        "silent_distance",
        "min_speed",
        "guard",
        "trigger",
    ),
    "repaired": ("alert_clips", "silent_spans", "span"),
}


class Sampling(Document, frozen=True):
    design: Literal["registered", "repaired"] = "registered"
    alert_clips: Annotated[Count, Field(ge=1)] = 260  # in each regime, as are the spans
    silent_spans: Annotated[Count, Field(ge=1)] = 370
    span: Annotated[Seconds, Field(ge=1)] = 10
    frame: Literal["lowest", "union"] = "lowest"
    exclusion: Seconds = 12.5
    same_event: Seconds = 10
    window: Seconds = 10
    allocation: dict[str, Count] = {}
    cap: Cap = 10
    silent_clips: Count = 20
    silent_cap: Cap = 6
    silent_distance: Seconds = 12.5
    min_speed: float = 2
    guard: Seconds = 15
    candidate_quotas: dict[Name, Count] = {
        "rare_road": 25,
        "demand_noresp": 20,
        "demand_resp": 20,
        "hand_head": 15,
        "occlusion_night": 5,
        "background": 15,
    }
    s3_hard: bool = True
    hard_clips: Count = 10
    hard_cap: Cap = 8
    hard_seed: Seed = 1
    first_phase: Count = 60
    calibration: dict[Literal["S1", "S2", "S3"], Count] = {"S1": 3, "S2": 3, "S3": 2}
    trigger: Share = 0.25

    @property
    def is_repaired(self) -> bool:
        return self.design == "repaired"

    @model_validator(mode="before")
    @classmethod
    def _with_its_frame(cls, table: object) -> object:
        if isinstance(table, dict) and table.get("design") == "repaired":
            return {"frame": "union", **table}
        return table

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        """A setting that its design ignores would be taken to have had an effect."""
        if self.is_repaired and self.frame != "union":
            raise ValueError("the repaired design draws from the union frame. Remove frame")
        other = "registered" if self.is_repaired else "repaired"
        for name in _ONLY_IN[other]:
            if getattr(self, name) != Sampling.model_fields[name].default:
                fix = "Set that design, or remove it"
                if self.is_repaired:
                    fix = "Remove it. This design's numbers of clips are alert_clips and silent_spans"
                raise ValueError(f'{name} has no effect unless design = "{other}". {fix}')
        return self
