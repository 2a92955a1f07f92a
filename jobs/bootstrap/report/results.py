"""A run's results, and the words and digits in which both the page and the terminal show them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from jobs.bootstrap.definitions import Definition
from jobs.bootstrap.spec import Question
from jobs.bootstrap.survey.options import ROW_COUNT
from jobs.bootstrap.totals import Outline
from jobs.notes import Note
from jobs.notes.numbers import as_precise_as, counted, from_to
from jobs.stats import BootstrapSettings, Design, Estimate

METHOD_DESCRIPTIONS = {
    "korn-graubard": "Korn-Graubard intervals for shares, and Rao-Wu t intervals for other figures",
    "rao-wu": "Rao-Wu bootstrap with t intervals",
    "percentile": "Percentile bootstrap",
}


@dataclass(frozen=True)
class Results:
    question: Question
    settings: BootstrapSettings
    design: Design
    outline: Outline
    estimates: Mapping[str, Estimate]  # by each line's key

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        return dict(self.question.estimates)

    @property
    def interval_name(self) -> str:
        return f"{100 * self.settings.level:g}% interval"

    def interval_method(self, estimate: Estimate) -> str | None:
        """Which interval the estimate got, if it got one."""
        if estimate.ci is None:
            return None
        return estimate.interval_method or self.settings.method

    def description(self) -> list[str]:
        return [self.describe_sample(), *self._describe_survey(), self._describe_method()]

    def keys_by_warning(self) -> dict[Note, list[str]]:
        keys = defaultdict(list)
        for key, estimate in self.estimates.items():
            for warning in estimate.warnings:
                keys[warning].append(key)
        return dict(keys)

    def describe_sample(self) -> str:
        question = self.question
        text = counted(self.outline.rows, "row")
        clusters = counted(self.design.clusters, "cluster")
        if question.cluster:
            text += f" in {clusters} ({', '.join(question.cluster)})"
        elif self.outline.replicates:
            text += f" in {clusters} (as the replicate weights group them)"
        else:
            text += ", each its own cluster"
        if question.strata:
            text += f" within {len(self.design.strata):,} strata ({question.strata})"

        if question.weight:
            text += f", weighted by {question.weight}."
        elif question.inclusion_probability:
            text += (
                f", weighted for their chance of being drawn (the column “{question.inclusion_probability}”)."
            )
        elif self.design.populations:
            text += ", weighted by the population's clusters over the sample's."
        elif self.design.cells:
            text += ", equally weighted at first."
        else:
            text += ", unweighted."
        if question.where:
            text += f" Only rows where {question.where}."
        if question.missing_values:
            text += f" Read as missing: {', '.join(map(str, question.missing_values))}."
        if question.skip_rows:
            text += f" Rows left out as no records: {', '.join(map(str, question.skip_rows))}."
        if question.keep_rows:
            text += f" Rows confirmed as records: {', '.join(map(str, question.keep_rows))}."
        return text

    def _describe_survey(self) -> list[str]:
        lines = []
        if self.design.populations:
            clusters = sum(self.design.populations)
            lines.append(f"The intervals are corrected for a population of {clusters:,.0f} clusters.")
        adjustments = []
        if self.outline.poststrata:
            adjustments.append(f"post-stratified by {', '.join(self.outline.poststrata)}")
        if self.question.survey and self.question.survey.calibrate:
            totals = []
            for known in self.question.survey.calibrate:
                name = "rows" if known.y == ROW_COUNT else known.y
                totals.append(f"{name} ({known.total:,.15g})")
            adjustments.append(f"calibrated to the totals of {', '.join(totals)}")
        if adjustments:
            lines.append(f"The weights are {' and '.join(adjustments)}, again in every resample.")
        return lines

    def _describe_method(self) -> str:
        settings = self.settings
        if replicates := self.design.replicates:
            first, *_, last = self.outline.replicates
            return (
                f"Standard errors from {len(replicates.scales):,} replicate weights, {first} to {last}, "
                f"with a mean scale of {replicates.scales.mean():.4g} "
                f"and {replicates.freedom:,} degrees of freedom."
            )
        method = METHOD_DESCRIPTIONS[settings.method]
        return f"{method}: {settings.resamples:,} resamples, seed {settings.seed}."


def shown(estimate: Estimate) -> tuple[str, str]:
    """The estimate and its interval, as text."""
    show = as_precise_as(estimate.ci)
    point = show(estimate.estimate)
    if estimate.ci is None:
        return point, "none"
    return point, from_to(estimate.ci, show)


def reading(estimate: Estimate) -> str:
    """A difference's verdict, and whether the interval is only descriptive."""
    words: list[str] = []
    if estimate.verdict:
        words.append(estimate.verdict)
    if estimate.descriptive:
        words.append("descriptive")
    return ", ".join(words)
