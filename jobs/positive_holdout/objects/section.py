"""What the page and the terminal show of the object counts."""

from dataclasses import dataclass

from jobs.notes import Note
from jobs.notes.numbers import UNDEFINED, count, with_limits
from jobs.positive_holdout.objects.counting import SIZES
from jobs.positive_holdout.objects.figures import ALL, FIGURES, Figure, ObjectCounts, ObjectEstimates, Subset
from jobs.positive_holdout.report.phrases import with_interval
from jobs.reports.answer import plain_verdict
from jobs.stats import Estimate


@dataclass(frozen=True)
class Block:
    """Some rows of the table. Each has a label, then a cell for each model and for each difference."""

    title: str
    rows: list[list[str]]
    reasons: list[Note]  # why some of its figures are undefined


@dataclass(frozen=True)
class ObjectSection:
    counts: ObjectCounts
    estimates: ObjectEstimates

    @property
    def _roles(self) -> list[str]:
        return self.counts.protocol.roles

    def blocks(self) -> list[Block]:
        return [self._block(subset) for subset in self.counts.subsets]

    def _block(self, subset: Subset) -> Block:
        """A size or a class of which there is no object has no rows."""
        counts = self.counts
        title = _title(subset)
        reasons: list[Note] = []
        has_objects = False
        for role in self._roles:
            tally = counts.total(role, subset)
            reasons += counts.undefined(tally).values()
            has_objects |= any(counts.values(tally).values())
        if subset != ALL and not has_objects:
            return Block(f"{title}: none", rows=[], reasons=[])

        # That some figures need complete labels is shown once, for all objects.
        figures = FIGURES if subset == ALL else counts.figures
        rows = [self._row(subset, figure) for figure in figures]
        distinct_reasons = list(dict.fromkeys(reasons))
        return Block(title, rows, distinct_reasons)

    def _row(self, subset: Subset, figure: Figure) -> list[str]:
        row = [figure.label]
        if not self.counts.allows(figure):
            models = len(self._roles)
            differences = models - 1
            return row + [UNDEFINED] * (models + differences)
        for estimate in self._estimates(subset, figure).values():
            row.append(_cell(estimate, figure))
        return row

    def _estimates(self, subset: Subset, figure: Figure) -> dict[str, Estimate]:
        """By the titles of their columns."""
        baseline, *others = self._roles
        estimates = {}
        for role in self._roles:
            estimates[role] = self.estimates.interval(role, subset, figure)
        for role in others:
            estimates[f"{role} − {baseline}"] = self.estimates.change(role, subset, figure)
        return estimates

    def warnings(self) -> dict[Note, list[str]]:
        """Each warning of an interval, and the figures that have it."""
        figures_by_warning: dict[Note, list[str]] = {}
        for subset in self.counts.subsets:
            for figure in self.counts.figures:
                for column, estimate in self._estimates(subset, figure).items():
                    if estimate.estimate is None:  # the table gives the reason
                        continue
                    title = f"{_title(subset)}, {figure.label}, {column}"
                    for warning in estimate.warnings:
                        figures_by_warning.setdefault(warning, []).append(title)
        return figures_by_warning

    def lines(self) -> list[str]:
        """For the terminal, and the top of the section."""
        lines = [self._line_of(role) for role in self._roles]
        disputed = self.counts.labelled.disputed
        if disputed:
            lines.append(f"Labelled objects unscored, as too few reviewers drew them alike: {disputed:,}.")
        return lines

    def _line_of(self, role: str) -> str:
        counts = self.counts
        tally = counts.total(role, ALL)
        found = f"{tally.tp:,} of {counts.labelled.scored:,} found"
        false = "false ones undefined"
        if counts.protocol.complete_labels:
            false = f"{tally.fp:,} false"

        line = f"Objects, {role}: {found}, {false}."
        for figure in counts.figures:
            if figure.denominator:
                estimate = self.estimates.interval(role, ALL, figure)
                line += f" {figure.label} {with_interval(estimate)}."
        return line


def _title(subset: Subset) -> str:
    if subset.class_name:
        return f"Class {subset.class_name}"
    if subset.size is None:
        return "All objects"
    least = SIZES[subset.size]
    larger = [pixels for pixels in SIZES.values() if pixels > least]
    name = subset.size.capitalize()
    if not larger:
        return f"{name} ({least:,} pixels or more)"
    most = larger[0] - 1
    return f"{name} ({max(least, 1):,} to {most:,} pixels)"


def _cell(estimate: Estimate, figure: Figure) -> str:
    text = with_interval(estimate) if figure.denominator else _count_with_interval(estimate)
    if estimate.descriptive and estimate.ci:
        text += "†"
    return f"{text} {plain_verdict(estimate.verdict)}" if estimate.verdict else text


def _count_with_interval(estimate: Estimate) -> str:
    def show(value: float | None) -> str:
        if value is None or not estimate.is_difference:
            return count(value)
        whole = round(value)
        return f"{whole:+,}".replace("-", "−") if whole else "0"

    return with_limits(estimate.estimate, estimate.ci, show)
