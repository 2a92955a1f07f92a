"""A plan's view of the scores: the regimes, the hours that were driven in each, and the routes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from jobs.formats.documents import nearest
from jobs.formats.tables import Table
from jobs.notes import Note
from jobs.reports.sheet import Sheet
from jobs.runtime import Run
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.registration import STUDY
from jobs.warning_study.protocol.study import DEFAULT_STEP, SPLITS, Split, Study
from jobs.warning_study.streams import wordings
from jobs.warning_study.streams.scores import READ_SCORES, Scores, ScoresFile
from jobs.warning_study.streams.timeline import LONG_GAP, Moments, moments_of, ticks
from jobs.warning_study.streams.traces import StoredTrace, Traces
from services.errors import InputError

HEADLINE_REGIME = "manual"  # unless study.toml lists the regimes, headline first
STEP_TOLERANCE = 0.05
SECONDS_AN_HOUR = 3600


@dataclass(frozen=True)
class Exposure:
    run: Run
    study: Study
    scores: Scores
    regimes: list[str]  # the headline's comes first

    @classmethod
    def read(cls, run: Run, study: Study, needed: Sequence[Split] = ("test",)) -> Self:
        """Every regime must have rows in each of the `needed` splits."""
        file = ScoresFile(
            scores=run.inputs.digest("scores"),
            systems=study.systems,
            regimes=study.regimes,
        )
        scores = run.one(READ_SCORES, file)
        exposure = cls(run, study, scores, study.regimes or _regimes_in(scores))
        exposure._require_rows(needed)
        exposure._check_hours()
        return exposure

    def _require_rows(self, splits: Sequence[Split]) -> None:
        for split, regime in product(splits, self.regimes):
            if regime not in self.scores.streams[split]:
                raise InputError(f"scores: the regime {regime!r} has no rows in the {split} split.")

    def _check_hours(self) -> None:
        for split, declared in self.study.hours.items():
            for regime in sorted(declared):
                if regime not in self.regimes:
                    hint = nearest(regime, self.regimes)
                    raise InputError(f"{STUDY}, hours.{split}: the scores have no regime {regime!r}.{hint}")

        gap = self._gap_other_than_step()
        if gap and self.study.alerts.step is None:
            or_in_seconds = " But if t is in milliseconds, give it in seconds." if gap > LONG_GAP else ""
            raise InputError(
                f"scores: rows are mostly {gap:g} s apart, and hours are rows × {DEFAULT_STEP} s. "
                f"Set step = {gap:g} under [alerts] in study.toml.{or_in_seconds}"
            )

    @property
    def step(self) -> float:
        """The seconds that each row counts for."""
        return self.study.alerts.step or DEFAULT_STEP

    @property
    def cases(self) -> list[tuple[str, str]]:
        """Each system with each regime."""
        return list(product(self.study.systems, self.regimes))

    def hours(self, regime: str, split: Split = "test") -> float:
        declared = self.study.hours.get(split, {})
        if regime in declared:
            return declared[regime]
        rows = self.scores.streams[split][regime].rows
        return rows * self.step / SECONDS_AN_HOUR

    def traces(self, system: str, regime: str) -> Traces:
        splits = {}
        for split in SPLITS:
            stream = self.scores.streams[split].get(regime)
            if stream:
                splits[split] = StoredTrace(
                    moments=stream.moments,
                    scores=stream.scores[system],
                    hours=self.hours(regime, split),
                )
        cooldown = ticks(self.study.alerts.cooldown)
        return Traces(system=system, regime=regime, cooldown=cooldown, splits=splits)

    def moments(self, clips: Sequence[Clip]) -> Moments:
        numbers = self.scores.route_numbers
        routes = [numbers[clip.route] for clip in clips]
        return moments_of(routes, [clip.t for clip in clips])

    def check_places(self, table: Table, routes: Sequence[str], devices: Sequence[str]) -> None:
        """Refuse the rows of `table` whose route or device is not that of the scores' test split."""
        device_of = dict(zip(self.scores.routes, self.scores.devices["test"], strict=True))
        owners = np.array([device_of.get(route) or "" for route in routes])
        table.refuse(owners == "", "route", "is not a route of the scores' test split.")
        table.refuse(owners != np.array(devices), "device", "is not this route's device in the scores.")

    def missing_scores(self) -> Sheet:
        """For each system, split and regime, the rows that have no score."""
        rows = []
        for system, split, regime in product(self.study.systems, SPLITS, self.regimes):
            stream = self.scores.streams[split].get(regime)
            if stream is None:
                continue
            missing = stream.missing.get(system, 0)
            row = {
                "system": system,
                "split": split,
                "regime": regime,
                "rows": stream.rows,
                "missing": missing,
                "share": missing / stream.rows,
            }
            rows.append(row)
        return Sheet.of(rows)

    def _missing_cautions(self) -> list[Note]:
        counts = []
        rows = self.missing_scores().rows
        for system in self.study.systems:
            own = [row for row in rows if row["system"] == system]
            missing = sum(row["missing"] for row in own)
            if missing:
                share = missing / sum(row["rows"] for row in own)
                counts.append(wordings.ROWS_OF_SYSTEM(system=system, rows=missing, share=share))
        return [wordings.SCORES_MISSING(counts=counts)] if counts else []

    def cautions(self) -> list[Note]:
        cautions = [*self.scores.cautions, *self._missing_cautions()]
        gap = self._gap_other_than_step()
        if gap:
            cautions.append(wordings.OTHER_STEP(gap=gap, step=self.step))

        shared = 0
        devices = self.scores.devices
        for in_val, in_test in zip(devices["val"], devices["test"], strict=True):
            if in_val is not None and in_val == in_test:
                shared += 1
        if shared:
            cautions.append(wordings.ROUTES_IN_BOTH_SPLITS(routes=shared))
        return cautions

    def _gap_other_than_step(self) -> float | None:
        """The usual seconds between the rows of some stream, if that is not the step."""
        for streams in self.scores.streams.values():
            for stream in streams.values():
                gap = stream.usual_gap
                if gap and abs(gap / self.step - 1) > STEP_TOLERANCE:
                    return gap
        return None


def _regimes_in(scores: Scores) -> list[str]:
    found: set[str] = set()
    for streams in scores.streams.values():
        found.update(streams)
    return sorted(found, key=lambda regime: (regime.casefold() != HEADLINE_REGIME, regime))
