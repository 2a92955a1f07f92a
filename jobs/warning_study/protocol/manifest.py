"""`manifest.csv`: the clips that were drawn. It stays on the server: raters get only their queues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from jobs.formats.tables import Table, doubts
from jobs.notes import Note
from jobs.reports.sheet import Sheet
from jobs.runtime import Inputs
from jobs.warning_study.protocol import columns, wordings
from jobs.warning_study.protocol.clip import NATURAL_SETS, SETS, STATE_SET, Clip
from jobs.warning_study.protocol.registration import Registration, fixed_digest
from jobs.warning_study.protocol.sampling_settings import Sampling
from services.errors import InputError

MAX_CLIPS = 100_000
MAX_COUNT = 1e12
MIN_PI = 1e-12


@dataclass(frozen=True)
class Manifest:
    table: Table
    clips: list[Clip]

    def stamped_value(self, column: str) -> str | None:
        return columns.stamped_value(self.table, column)

    def cautions(self) -> list[Note]:
        """The intervals rest on the devices, so it matters how their ids are written."""
        devices = [clip.device for clip in self.clips]
        return [*doubts.of_ids(self.table.where, "device", devices), *doubts.of_sheet(self.table)]

    def check(self, registration: Registration, *, of_state: bool = False, whole: bool = False) -> None:
        """Record as breaches whatever has changed since the draw, in the study or in the manifest itself.

        With `whole`, a manifest that has lost or gained rows is a breach too.
        """
        self._check_settings(registration, of_state)

        edited = self._edited_clips()
        if edited:
            registration.breach(wordings.MANIFEST_EDITED(clips=edited))

        if whole:
            drawn = self._stamped_count("clips_drawn")
            if drawn not in (None, len(self.clips)):
                registration.breach(wordings.MANIFEST_NOT_WHOLE(clips=len(self.clips), drawn=drawn))

    def require_design(self, settings: Sampling) -> None:
        """One design's formulas give wrong figures from the other's draw, so this is no mere breach."""
        is_natural = np.array([clip.set in NATURAL_SETS for clip in self.clips])
        spans = np.array([clip.span_seconds or 0 for clip in self.clips])
        if not settings.is_repaired:
            if spans.any():
                raise InputError(
                    f'{self.table.where}: was drawn under the repaired design. Set design = "repaired" '
                    "under [sampling]."
                )
            return
        if not spans.any():
            raise InputError(
                f"{self.table.where}: has no span_seconds, so it was not drawn under the repaired design. "
                "Remove design from [sampling], or draw again."
            )
        is_outside = (spans <= 0) | (spans > settings.span)
        complaint = f"must be above 0 and at most the span of {settings.span:g} s."
        self.table.refuse(is_natural & is_outside, "span_seconds", complaint)

    def _check_settings(self, registration: Registration, of_state: bool) -> None:
        registration.check_hash(self.stamped_value("registered_sha256"), source="manifest")

        digests = registration.accepted_digests(of_state=of_state)
        if self.stamped_value("settings_digest") not in (None, *digests):
            registration.breach(wordings.SETTINGS_CHANGED_SINCE_DRAW())

        # These two may change with a decision, so the digest leaves them out.
        resamples = self._stamped_count("resamples")
        if resamples:
            registration.check_settings({"resamples": resamples}, source="manifest")
        adjudicator = self.stamped_value("adjudicator")
        if adjudicator:
            registration.check_settings({"labels.adjudicator": adjudicator}, source="manifest")

    def _edited_clips(self) -> list[str]:
        if not self.stamped_value("seal"):
            return []
        seals = self.table.text("seal", optional=True)
        edited = []
        for clip, seal in zip(self.clips, seals, strict=True):
            if seal != clip.seal:
                edited.append(clip.clip_id)
        return edited

    def _stamped_count(self, column: str) -> int | None:
        if not self.stamped_value(column):
            return None
        counts = _counts(self.table, column).drop_nulls()
        return int(counts[0])


def manifest_sheet(
    clips: Sequence[Clip],
    extras: Sequence[Mapping[str, object]],
    registration: Registration,
    *,
    of_state: bool,
) -> Sheet:
    """The manifest to publish. `extras` has further columns for each clip."""
    study = registration.study
    stamps = {
        "clips_drawn": len(clips),
        "resamples": study.resamples,
        "adjudicator": study.labels.adjudicator,
        "settings_digest": fixed_digest(study, of_state=of_state),
    }
    unused = {"phase", "N_set", "reallocated"} if of_state else set()
    if of_state or not study.sampling.is_repaired:
        unused.add("span_seconds")
    rows = []
    for clip, extra in zip(clips, extras, strict=True):
        fields = clip.model_dump(exclude=unused)
        rows.append({**fields, **extra, "seal": clip.seal, **stamps})
    return Sheet.of(rows)


def read_manifest(inputs: Inputs, name: str = "manifest", *, of_state: bool = False) -> Manifest:
    needed = ["clip_id", "regime", "device", "route", "t", "cell", "pi"]
    if not of_state:
        needed.append("set")
    table = columns.small_table(inputs, name, needed)
    columns.require_known_format(table)
    columns.require_rows(table)
    if len(table) > MAX_CLIPS:
        raise InputError(f"{table.where}: {len(table):,} clips is over the limit of {MAX_CLIPS:,}.")

    values = _needed_columns(table, of_state)
    is_natural = values["set"].is_in(NATURAL_SETS)
    lacks_pi = values["pi"].is_null() & (is_natural | of_state)
    table.refuse(lacks_pi, "pi", "is missing. A weight needs it.")
    if is_natural.any():
        table.require("N_cell", "N_covered_cell")
    values |= _optional_columns(table)

    clips = []
    for row in zip(*values.values(), strict=True):
        fields = dict(zip(values, row, strict=True))
        clips.append(Clip(**fields))
    if is_natural.any():
        _check_cells(table, clips)
    return Manifest(table, clips)


def _needed_columns(table: Table, of_state: bool) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in ("clip_id", "device", "route", "cell"):
        values[name] = table.cluster_ids(name) if name in ("device", "route") else table.text(name)
    is_repeat = ~values["clip_id"].is_first_distinct()
    table.refuse(is_repeat, "clip_id", "is listed twice. Remove one row.")

    if of_state:
        values["set"] = pl.Series([STATE_SET] * len(table))
    else:
        values["set"] = columns.choice(table, "set", SETS)

    spellings = sorted(table.text("regime").unique())
    regimes, codes = columns.coded_regimes(table, spellings)  # of two spellings, one is kept
    values["regime"] = [regimes[code] for code in codes]
    values["t"] = columns.seconds(table).tolist()
    values["pi"] = probabilities(table)
    return values


def _optional_columns(table: Table) -> dict[str, pl.Series]:
    values = {}
    for name in ("calibration", "pi_exact", "reallocated"):
        if table.has(name):
            default = Clip.model_fields[name].default
            values[name] = table.flags(name, optional=True).fill_null(default)
    for name in ("N_cell", "N_set", "phase"):
        if table.has(name):
            values[name] = _counts(table, name)
    if table.has("stratum"):
        values["stratum"] = table.text("stratum", optional=True).fill_null("")
    for name in ("N_covered_cell", "span_seconds"):
        if table.has(name):
            values[name] = table.numbers(name, optional=True)
    return values


def probabilities(table: Table) -> pl.Series:
    pi = table.numbers("pi", optional=True)
    is_outside = (pi <= 0) | (pi > 1)
    table.refuse(is_outside, "pi", "is outside (0, 1]. Give the inclusion probability.")
    table.refuse(pi < MIN_PI, "pi", f"is under the limit of {MIN_PI:g}.")
    return pi


def _counts(table: Table, name: str) -> pl.Series:
    numbers = table.numbers(name, optional=True)
    is_outside = (numbers < 0) | (numbers > MAX_COUNT)
    is_fraction = numbers != numbers.round()
    table.refuse(is_outside | is_fraction, name, "is not a count.")
    return numbers.cast(pl.Int64)


def _check_cells(table: Table, clips: Sequence[Clip]) -> None:
    """The sizes of the cells make the weights, so they must be possible, and agree within each cell."""
    is_natural = np.array([clip.set in NATURAL_SETS for clip in clips])
    sizes = np.array([clip.N_cell or 0 for clip in clips])
    covered = np.array([clip.N_covered_cell or 0 for clip in clips])
    table.refuse(is_natural & (sizes == 0), "N_cell", "must be the number of units in the cell.")
    is_outside = (covered < 1) | (covered > sizes)
    table.refuse(is_natural & is_outside, "N_covered_cell", "must be from 1 to N_cell.")

    first_row_of: dict[tuple[str, str, str], int] = {}
    first_rows = []
    for row, clip in enumerate(clips):
        cell = (clip.set, clip.regime, clip.cell)
        first_rows.append(first_row_of.setdefault(cell, row))
    for column, values in (("N_cell", sizes), ("N_covered_cell", covered)):
        differs = values != values[first_rows]
        complaint = "differs from that of the first clip of this cell and regime."
        table.refuse(is_natural & differs, column, complaint)

    seen = set()
    is_repeat = []
    for clip in clips:
        place = (clip.set, clip.regime, clip.route, round(clip.t, 3))
        is_repeat.append(place in seen)
        seen.add(place)
    table.refuse(is_natural & is_repeat, "t", "repeats an earlier clip's route and time.")
