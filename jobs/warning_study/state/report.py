"""A state validation's results as CSV, JSON and a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jobs.notes.numbers import percent
from jobs.reports.figures import ForestRow, Format, forest_plot
from jobs.warning_study.protocol.estimates import Figure
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.publishing import Publication, Row, Section, Sheet
from jobs.warning_study.protocol.state_settings import POSITIVE
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.state.estimands import MAIN, Columns, Key
from jobs.warning_study.state.misses import miss_cautions
from jobs.warning_study.state.ratings import Window
from jobs.warning_study.streams.faults import guard_cautions

TITLES = {"precision": "Precision against {definition}", "recall": "Recall of {definition}"}
TITLES |= {"share": "Share of {state} that is {definition}", "kappa": "Kappa of {definition}"}
TITLES |= {"kappa_weighted": "Kappa of {definition}, weighted"}
TITLES |= {"confusion_yes": "{state}, and {definition}", "confusion_no": "{state}, and not {definition}"}


def _show(key: Key) -> Format:
    return (lambda value: f"{value:.2f}") if key.estimand.startswith("kappa") else percent


def _title(key: Key) -> str:
    return TITLES[key.estimand].format(**key._asdict())


@dataclass(frozen=True)
class Validation:
    study: Study
    manifest: Manifest
    windows: Sequence[Window]
    columns: Columns
    figures: Mapping[Key, Figure]
    run: str

    def main(self, estimand: str, definition: str, state: str = POSITIVE) -> Figure:
        return self.figures[Key(estimand, definition, state, POOLED, MAIN)]

    def is_descriptive(self, key: Key) -> bool:
        """One regime's figure, where raters found too few windows of its definition in that regime."""
        regimes = np.array([clip.regime for clip in self.manifest.clips])
        is_own = regimes == (regimes[0] if key.regime == POOLED else key.regime)
        if key.regime == POOLED and not is_own.all():
            return False
        human = self.columns.human.get(key.definition, self.columns.human[self.study.state.truths[0]])
        return int((is_own & (human == 1)).sum()) < self.study.analysis.descriptive_below

    def frame_fact(self, column: str, row: int = 0) -> float | None:
        table = self.manifest.table
        return table.numbers(column, optional=True)[row] if table.has(column) else None

    @cached_property
    def _coverages(self) -> dict[str, float | None]:
        rows = {clip.regime: row for row, clip in enumerate(self.manifest.clips)}
        own = {regime: self.frame_fact("regime_coverage", row) for regime, row in rows.items()}
        return {**own, POOLED: self.frame_fact("frame_coverage")}

    def coverage(self, key: Key) -> float | None:
        """The share of the regime's rows that had a chance of being drawn. Plain kappa has no weights."""
        return None if key.estimand == "kappa" else self._coverages[key.regime]

    def result_rows(self) -> list[Row]:
        return [
            {
                **key._asdict(),
                **{name: getattr(figure, name) for name in ("estimate", "ci_low", "ci_high", "n")},
                "coverage": self.coverage(key),
                "descriptive": self.is_descriptive(key),
                "devices": figure.devices,
                "effective_sample_size": figure.effective_sample_size,
                "undefined_resamples": figure.undefined_resamples,
                "warnings": " ".join(figure.warnings),
                "run": self.run,
            }
            for key, figure in self.figures.items()
        ]

    def shown(self, keys: Sequence[Key]) -> Sheet:
        rows = []
        for key in keys:
            figure = self.figures[key]
            rows.append(
                {
                    "figure": _title(key),
                    "regime": key.regime,
                    "estimate": figure.text(_show(key)),
                    "n": figure.n,
                    "effective n": figure.effective_sample_size,
                    "coverage": None if (share := self.coverage(key)) is None else percent(share),
                    "descriptive": self.is_descriptive(key),
                }
            )
        return Sheet.of(rows)

    def confusion(self) -> Sheet:
        truth, rows = self.study.state.truths[0], []
        for state in self.study.state.states:
            for word, answer in (("yes", 1), ("no", 0)):
                figure = self.main(f"confusion_{word}", truth, state)
                places = np.flatnonzero(
                    (self.columns.states == state) & (self.columns.human[truth] == answer)
                )
                weight = sum((1 / (self.manifest.clips[place].pi or 1) for place in places), 0.0)
                rows.append(
                    {
                        "state": state,
                        "definition": truth,
                        "human": word,
                        "windows": len(places),
                        "rows": weight,
                    }
                    | {"share": figure.estimate, "ci_low": figure.ci_low, "ci_high": figure.ci_high}
                )
        return Sheet.of(rows)

    def waiting(self) -> Sheet:
        by_id = sorted(zip(self.manifest.clips, self.windows, strict=True), key=lambda pair: pair[0].clip_id)
        rows = [
            {"clip_id": clip.clip_id, "definition": name, "needs": verdict.waiting_for}
            for clip, window in by_id
            for name, definition in self.study.state.definitions.items()
            if (verdict := window.verdict(definition)).waiting_for
        ]
        return Sheet(["clip_id", "definition", "needs"], rows)

    def lead(self) -> list[str]:
        settings = self.study.state
        lines = [
            f"Against {name}, the positive states ({', '.join(settings.positive)}) have a precision of "
            f"{self.main('precision', name).text(percent)} and a recall of "
            f"{self.main('recall', name).text(percent)}."
            for name in settings.truths
        ]
        return lines + [
            f"As stated in advance, it {statement}: its recall of {name} was expected to be near 0, and is "
            f"{self.main('recall', name).text(percent)}."
            for name, statement in settings.blind_spots.items()
        ]

    def cautions(self) -> list[str]:
        settings, cautions = self.study.state, guard_cautions(self.manifest.clips)
        cautions += miss_cautions(self.manifest.clips, self.columns, settings)
        if stray := self.frame_fact("rows_in_no_cell"):
            cautions.append(f"{stray:,.0f} rows of the frame fall in no cell, so no figure includes them.")
        if undrawn := self.frame_fact("rows_in_undrawn_strata"):
            cautions.append(
                f"{undrawn:,.0f} rows are in strata that got no window, so the figures describe only "
                f"{percent(self._coverages[POOLED])} of the frame, and may be far from those of the whole."
            )
        for name in settings.kappa:
            kappa = self.main("kappa", name, "").estimate
            if kappa is None or kappa < settings.kappa_target:
                found = "undefined" if kappa is None else f"{kappa:.3f}"
                cautions.append(
                    f"The raters' kappa of {name} is {found}. The target is {settings.kappa_target:g}."
                )
        if unknown := [f"{name} {count:,}" for name, count in self.left_out().items() if count]:
            cautions.append(
                f"Windows that are unknown, disputed or unrated are left out: {', '.join(unknown)}."
            )
        return cautions

    def left_out(self) -> dict[str, int]:
        return {name: int(np.isnan(answers).sum()) for name, answers in self.columns.human.items()}


def publication(found: Validation) -> Publication:
    pooled = [key for key in found.figures if (key.regime, key.variant) == (POOLED, MAIN)]
    shares = [key for key in pooled if key.estimand in ("precision", "recall", "share")]
    kappas = [key for key in pooled if key.estimand.startswith("kappa")]
    forest = [
        ForestRow(_title(key), figure.estimate, figure.ci, figure.is_fragile)
        for key in shares
        if (figure := found.figures[key])
    ]
    variants = [
        Section(
            variant.replace("_", " ").capitalize(),
            sheet=found.shown([key for key in found.figures if key.variant == variant]),
            folded=True,
        )
        for variant in dict.fromkeys(key.variant for key in found.figures)
    ]
    results, confusion, waiting = Sheet.of(found.result_rows()), found.confusion(), found.waiting()
    weighting = (
        "Each window weighs 1/π, so figures are at the prevalence of the rows that had a chance of being "
        "drawn. Coverage is their share of the frame. Intervals resample devices."
    )
    return Publication(
        title="State validation",
        main="results.json",
        document={
            "headline": found.lead(),
            "results": results.rows,
            "confusion": confusion.rows,
            "left_out": found.left_out(),
        },
        lead=found.lead(),
        cautions=found.cautions(),
        sections=[
            Section(
                "Against the raters", [weighting], found.shown(shares), forest_plot(forest, show=percent)
            ),
            Section("Confusion table", ["Rows and shares are weighted estimates for the frame."], confusion),
            Section("Rater agreement", ["Cohen's kappa, before adjudication."], found.shown(kappas)),
            Section("Every regime and sensitivity", parts=variants),
        ],
        tables={"results.csv": results, "confusion.csv": confusion, "waiting.csv": waiting},
        summary=found.shown([*shares, *kappas]).only("figure", "estimate", "n"),
    )
