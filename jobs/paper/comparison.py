"""What differs between two bundles, as data and as lines for a reader."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from jobs.notes.numbers import counted, from_to, number
from jobs.paper.differences import Difference, differences_between
from jobs.paper.figures import Cell, Figure, cells_that_differ, figures_that_differ
from jobs.paper.headline import tabulated
from jobs.paper.opening import OpenBundle
from jobs.paper.pairable import UnpairedError
from jobs.paper.pairing import Paired, PairedFigure, pair
from jobs.paper.text import one_line
from jobs.runtime.published import result_sums

ITEMS_SHOWN = 15
LONGEST_VALUE = 70
_TITLES = {"setting": "Settings", "file": "Input files", "software": "Software"}


class Side(BaseModel, frozen=True):
    bundle: str
    run: str
    job: str
    unmet_gates: list[str]


class Comparison(BaseModel, frozen=True):
    """What differs between two bundles. It has the fields that `compare --json` prints."""

    format: Literal[1] = 1
    a: Side
    b: Side
    differences: list[Difference]  # in what went in
    headline: list[Cell]
    figures: list[Figure]
    files: list[str]  # the result files whose bytes differ, or that only one has
    paired: Paired | None
    why_not_paired: str | None

    def __str__(self) -> str:
        lines = [*_of_side("A", self.a), *_of_side("B", self.b)]
        for kind, title in _TITLES.items():
            of_kind = [each for each in self.differences if each.kind == kind]
            lines += _section(title, [_change(each.name, each.a, each.b) for each in of_kind])
        cells = [_change(f"{cell.row}, {cell.column}", cell.a, cell.b) for cell in self.headline]
        lines += _section("Headline", cells)
        lines += [
            "",
            f"They differ in {counted(len(self.figures), 'number')} of the main report, "
            f"and in {counted(len(self.files), 'file')}. --json lists them.",
            "",
        ]
        lines += _of_pairs(self.paired) if self.paired else [f"No paired interval. {self.why_not_paired}"]
        return "\n".join(lines)


def compare_bundles(a: OpenBundle, b: OpenBundle) -> Comparison:
    of_a, of_b = result_sums(a.sums), result_sums(b.sums)
    files = sorted(name for name in of_a | of_b if of_a.get(name) != of_b.get(name))
    paired = None
    why_not_paired = None
    try:
        if not files:
            raise UnpairedError("Their results are the same.")
        paired = pair(a, b)
    except UnpairedError as reason:
        why_not_paired = str(reason)
    return Comparison(
        a=_side(a),
        b=_side(b),
        differences=differences_between(a, b),
        headline=cells_that_differ(tabulated(a.run_file.summary), tabulated(b.run_file.summary)),
        figures=figures_that_differ(a.report, b.report),
        files=files,
        paired=paired,
        why_not_paired=why_not_paired,
    )


def _side(bundle: OpenBundle) -> Side:
    run_file = bundle.run_file
    return Side(bundle=bundle.id, run=run_file.run, job=run_file.spec.job, unmet_gates=run_file.unmet_gates)


def _of_side(letter: str, side: Side) -> list[str]:
    gates = [f"  The evidence gate is not met: {one_line(gate)}" for gate in side.unmet_gates]
    return [f"{letter}: bundle {side.bundle} ({one_line(side.job)})", *gates]


def _section(title: str, items: Sequence[str]) -> list[str]:
    if not items:
        return ["", f"{title}: the same."]
    lines = ["", f"{title}:", *items[:ITEMS_SHOWN]]
    if len(items) > ITEMS_SHOWN:
        lines.append(f"  … and {len(items) - ITEMS_SHOWN:,} more, which --json lists.")
    return lines


def _change(name: str, a: str | None, b: str | None) -> str:
    return f"  {one_line(name)}: {_shortened(a)} → {_shortened(b)}"


def _shortened(value: str | None) -> str:
    if not value:
        return "(none)"
    is_hash = len(value) == 64 and not value.strip("0123456789abcdef")
    length = 12 if is_hash else LONGEST_VALUE
    return one_line(value[:length]) + ("…" if len(value) > length else "")


def _of_pairs(paired: Paired) -> list[str]:
    lines = [
        f"Both looked at the same items. B − A, with {100 * paired.level:g}% intervals that are paired on "
        f"{counted(paired.clusters, 'cluster')} ({paired.method}):"
    ]
    lines += [_of_pair(figure) for figure in paired.figures]
    titles_by_warning: dict[str, list[str]] = {}
    for figure in paired.figures:
        for warning in figure.warnings:
            titles_by_warning.setdefault(warning, []).append(_title(figure))
    for warning, titles in titles_by_warning.items():
        of_some = "" if len(titles) == len(paired.figures) else f"{'; '.join(titles)}: "
        lines.append(of_some + one_line(warning))
    lines.append(
        "“matches” means that the interval holds zero. No interval allows for the other comparisons."
    )
    return lines


def _title(figure: PairedFigure) -> str:
    models = " → ".join(dict.fromkeys([figure.model_a, figure.model_b]))
    return one_line(f"{figure.figure}, {models}" if models else figure.figure)


def _of_pair(figure: PairedFigure) -> str:
    interval = "no interval"
    if figure.ci:
        interval = f"({from_to(figure.ci, number)}) {figure.verdict}"
    change = f"{number(figure.a)} → {number(figure.b)}"
    return f"  {_title(figure)}: {change}, a difference of {number(figure.difference)} {interval}"
