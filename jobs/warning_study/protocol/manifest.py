"""`manifest.csv`: the clips that were drawn. It stays on the server: raters get only their queues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from jobs.formats.tables import Table
from jobs.runtime import Inputs
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.registration import Registration, fixed_digest
from services.digests import digest_json
from services.errors import InputError

SETS = ("S1", "S2", "S3", "S3_hard")
NATURAL_SETS = ("S1", "S2")  # they partition the exposure, so only they may enter a natural rate
STATE_SET = "state"
MAX_CLIPS = 100_000
MIN_PI = 1e-12


class Clip(BaseModel, frozen=True):
    clip_id: str = ""
    set: str
    regime: str
    device: str
    route: str
    t: float
    cell: str
    pi: float | None
    N_cell: int | None = None
    N_covered_cell: float | None = None
    calibration: bool = False
    stratum: str = ""
    phase: int | None = None
    pi_exact: bool = True  # false where the same-route guard removed a draw from the stratum
    N_set: int | None = None  # the units of its set and regime, with those of cells that got no clip
    reallocated: bool = False

    @property
    def weight(self) -> float:
        """Post-stratified to the full cell. A clip outside the partition has none."""
        if self.set in NATURAL_SETS and self.pi and self.N_cell and self.N_covered_cell:
            return self.N_cell / self.N_covered_cell / self.pi
        return 0.0

    @property
    def seal(self) -> str:
        """Shows an edit to the row. Six digits of a number survive a spreadsheet's saving it again."""
        numbers = [f"{each or 0:.6g}" for each in (self.pi, self.N_cell, self.N_covered_cell)]
        place = [self.regime.casefold(), self.device, self.route, round(self.t, 3)]
        return "s" + digest_json([self.clip_id, self.set, self.cell, self.calibration, place, numbers])[:12]


@dataclass(frozen=True)
class Manifest:
    table: Table
    clips: list[Clip]

    def recorded(self, column: str) -> str | None:
        return columns.recorded(self.table, column)

    def _count(self, column: str) -> int | None:
        return int(_whole(self.table, column).drop_nulls()[0]) if self.recorded(column) else None

    def hold(self, registration: Registration, *, of_state: bool = False, whole: bool = False) -> None:
        """Note whatever has changed since the draw, in the study or in the manifest itself."""
        registration.hold_to_hash(self.recorded("registered_sha256"), "the manifest")
        if self.recorded("settings_digest") not in (
            None,
            fixed_digest(registration.study, of_state=of_state),
        ):
            registration.breach("A setting that may not change has changed since the manifest was drawn.")
        if resamples := self._count("resamples"):
            registration.hold_to_settings({"resamples": resamples}, "the manifest")
        if adjudicator := self.recorded("adjudicator"):
            registration.hold_to_settings({"labels.adjudicator": adjudicator}, "the manifest")
        if self.recorded("seal"):
            seals = zip(self.clips, self.table.text("seal", optional=True), strict=True)
            if edited := [clip.clip_id for clip, seal in seals if seal != clip.seal]:
                registration.breach(f"Rows of the manifest were edited after the draw: {some(edited)}.")
        if whole and (drawn := self._count("clips_drawn")) not in (None, len(self.clips)):
            registration.breach(f"The manifest has {len(self.clips)} clips, and {drawn} were drawn.")


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def manifest_rows(
    clips: Sequence[Clip],
    extras: Sequence[Mapping[str, object]],
    registration: Registration,
    *,
    of_state: bool,
) -> list[dict[str, object]]:
    frozen = {
        "clips_drawn": len(clips),
        "resamples": registration.study.resamples,
        "adjudicator": registration.study.labels.adjudicator,
        "settings_digest": fixed_digest(registration.study, of_state=of_state),
    }
    unused = {"phase", "N_set", "reallocated"} if of_state else set()
    return [
        {**clip.model_dump(exclude=unused), **extra, "seal": clip.seal, **frozen}
        for clip, extra in zip(clips, extras, strict=True)
    ]


def read_manifest(inputs: Inputs, name: str = "manifest", *, of_state: bool = False) -> Manifest:
    needed = ["clip_id", "regime", "device", "route", "t", "cell", "pi"]
    table = columns.small_table(inputs, name, needed if of_state else [*needed, "set"])
    columns.require_known_format(table)
    columns.require_rows(table)
    if len(table) > MAX_CLIPS:
        raise InputError(f"{table.where}: {len(table):,} clips is over the limit of {MAX_CLIPS:,}.")
    values: dict[str, Any] = {each: table.text(each) for each in ("clip_id", "device", "route", "cell")}
    table.refuse(~values["clip_id"].is_first_distinct(), "clip_id", "is listed twice. Remove one row.")
    sets = pl.Series([STATE_SET] * len(table)) if of_state else columns.choice(table, "set", SETS)
    spellings = sorted(table.text("regime").unique())
    regimes, codes = columns.coded_regimes(table, spellings)  # of two spellings, one is kept
    values |= {"set": sets, "regime": [regimes[code] for code in codes], "t": columns.seconds(table).tolist()}
    values["pi"] = probabilities(table)
    is_natural = sets.is_in(NATURAL_SETS)
    table.refuse(values["pi"].is_null() & (is_natural | of_state), "pi", "is missing. A weight needs it.")
    for flag in ("calibration", "pi_exact", "reallocated"):
        if table.has(flag):
            values[flag] = table.flags(flag, optional=True).fill_null(Clip.model_fields[flag].default)
    if is_natural.any():
        table.require("N_cell", "N_covered_cell")
    values |= {each: _whole(table, each) for each in ("N_cell", "N_set", "phase") if table.has(each)}
    if table.has("stratum"):
        values["stratum"] = table.text("stratum", optional=True).fill_null("")
    if table.has("N_covered_cell"):
        values["N_covered_cell"] = table.numbers("N_covered_cell", optional=True)
    clips = [Clip(**dict(zip(values, row, strict=True))) for row in zip(*values.values(), strict=True)]
    if is_natural.any():
        _check_cells(table, clips)
    return Manifest(table, clips)


def probabilities(table: Table) -> pl.Series:
    pi = table.numbers("pi", optional=True)
    table.refuse((pi <= 0) | (pi > 1), "pi", "is outside (0, 1]. Give the inclusion probability.")
    table.refuse(pi < MIN_PI, "pi", f"is under the limit of {MIN_PI:g}.")
    return pi


def _whole(table: Table, name: str) -> pl.Series:
    numbers = table.numbers(name, optional=True)
    table.refuse((numbers < 0) | (numbers > 1e12) | (numbers != numbers.round()), name, "is not a count.")
    return numbers.cast(pl.Int64)


def _check_cells(table: Table, clips: Sequence[Clip]) -> None:
    def refuse(wrong: list[bool], column: str, complaint: str) -> None:
        table.refuse(np.array(wrong) & [clip.set in NATURAL_SETS for clip in clips], column, complaint)

    refuse([not clip.N_cell for clip in clips], "N_cell", "must be the number of units in the cell.")
    refuse(
        [not 1 <= (clip.N_covered_cell or 0) <= (clip.N_cell or 0) for clip in clips],
        "N_covered_cell",
        "must be from 1 to N_cell.",
    )
    first: dict[tuple[str, str, str], Clip] = {}
    leaders = [first.setdefault((clip.set, clip.regime, clip.cell), clip) for clip in clips]
    for column in ("N_cell", "N_covered_cell"):
        differs = [getattr(a, column) != getattr(b, column) for a, b in zip(clips, leaders, strict=True)]
        refuse(differs, column, "differs from that of the first clip of this cell and regime.")
    places = pl.Series([repr((clip.set, clip.regime, clip.route, round(clip.t, 3))) for clip in clips])
    refuse((~places.is_first_distinct()).to_list(), "t", "repeats an earlier clip's route and time.")
