"""What the page and the terminal show of the object counts."""

from dataclasses import dataclass

from jobs.notes import Note
from jobs.notes.numbers import UNDEFINED, count
from jobs.positive_holdout.objects.counting import SIZES
from jobs.positive_holdout.objects.figures import ALL, FIGURES, Figure, ObjectCounts, ObjectEstimates, Subset
from jobs.positive_holdout.report.phrases import with_interval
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

    def blocks(self) -> list[Block]:
        """A size or a class of which there is no object has no rows."""
        blocks = []
        for subset in self.counts.subsets:
            reasons: list[Note] = []
            has_objects = False
            for role in self.counts.protocol.roles:
                tally = self.counts.total(role, subset)
                reasons += self.counts.undefined(tally).values()
                has_objects |= any(self.counts.values(tally).values())
            if subset != ALL and not has_objects:
                blocks.append(Block(f"{_title(subset)}: none", [], []))
                continue
            figures = FIGURES if subset == ALL else self.counts.figures
            rows = [self._row(subset, figure) for figure in figures]
            blocks.append(Block(_title(subset), rows, list(dict.fromkeys(reasons))))
        return blocks

    def _row(self, subset: Subset, figure: Figure) -> list[str]:
        roles = self.counts.protocol.roles
        if not self.counts.allows(figure):
            return [figure.label] + [UNDEFINED] * (2 * len(roles) - 1)
        estimates = self._estimates(subset, figure).values()
        return [figure.label, *(_cell(estimate, figure) for estimate in estimates)]

    def _estimates(self, subset: Subset, figure: Figure) -> dict[str, Estimate]:
        """By the titles of their columns."""
        baseline, *others = self.counts.protocol.roles
        estimates = {role: self.estimates.interval(role, subset, figure) for role in (baseline, *others)}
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
        counts = self.counts
        labelled = counts.labelled
        lines = []
        for role in counts.protocol.roles:
            tally = counts.total(role, ALL)
            false = f"{tally.fp:,} false" if counts.protocol.complete_labels else "false ones undefined"
            rates = []
            for figure in counts.figures:
                if figure.denominator:
                    estimate = self.estimates.interval(role, ALL, figure)
                    rates.append(f"{figure.label} {with_interval(estimate)}.")
            found = f"{tally.tp:,} of {labelled.scored:,} found"
            lines.append(f"Objects, {role}: {found}, {false}. {' '.join(rates)}")
        if labelled.disputed:
            lines.append(f"{labelled.disputed:,} more are unscored, as too few reviewers drew them alike.")
        return lines


def _title(subset: Subset) -> str:
    if subset.class_name:
        return f"Class {subset.class_name}"
    if subset.size is None:
        return "All objects"
    least = SIZES[subset.size]
    larger = [pixels for pixels in SIZES.values() if pixels > least]
    span = f"{max(least, 1):,} to {larger[0] - 1:,} pixels" if larger else f"{least:,} pixels or more"
    return f"{subset.size.capitalize()} ({span})"


def _cell(estimate: Estimate, figure: Figure) -> str:
    text = with_interval(estimate) if figure.denominator else _count_with_interval(estimate)
    return f"{text} {estimate.verdict}" if estimate.verdict else text


def _count_with_interval(estimate: Estimate) -> str:
    def show(value: float | None) -> str:
        if value is None or not estimate.is_difference:
            return count(value)
        whole = round(value)
        return f"{whole:+,}".replace("-", "−") if whole else "0"

    if estimate.ci is None:
        return show(estimate.estimate)
    low, high = estimate.ci
    return f"{show(estimate.estimate)} ({show(low)} to {show(high)})"
