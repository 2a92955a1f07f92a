"""The tables, the plot and the pictures of a ranking's page."""

from markupsafe import Markup

from jobs.ink_validation.ranking import cautions
from jobs.ink_validation.ranking.findings import Findings, Placing
from jobs.ink_validation.ranking.ranks import Difference
from jobs.ink_validation.ranking.spec import POOLED
from jobs.ink_validation.report.page import decimal, signed
from jobs.notes.numbers import UNDEFINED
from jobs.reports.figures import ForestRow, forest_plot
from services.blobs import Blobs

HEADINGS = ["Model", "Rank", "Could be", "ROC AUC", "Less the best"]
MAX_PICTURES = 400  # of about 100 kB each. Past this, each segment shows only its best models


def page_context(found: Findings, blobs: Blobs) -> dict[str, object]:
    return {
        "found": found,
        "answer": cautions.answer(found),
        "basis": basis(found),
        "limitations": cautions.limitations(),
        "warnings": cautions.warnings(found),
        "headings": HEADINGS,
        "shown_cells": shown_cells,
        "shown_difference": shown_difference,
        "decimal": decimal,
        "forest": _forest(found.placings[POOLED]),
        "pictures": {name: _pictures(found, name, blobs) for name in found.grounds},
    }


def basis(found: Findings) -> str:
    """What the figures rest on."""
    grounds = found.grounds.values()
    pixels = sum(ground.pixels for ground in grounds)
    tiles = sum(len(ground.tiling.cells) for ground in grounds)
    segments = "1 segment" if len(grounds) == 1 else f"{len(grounds)} segments"
    level = found.parameters.bootstrap.level
    return (
        f"It rests on {pixels:,} pixels, in {tiles:,} tiles of {segments}. The ranges of ranks and the "
        f"differences from the best hold together with {level:.0%} confidence."
    )


def shown_cells(placing: Placing) -> list[str]:
    """Under `HEADINGS`."""
    standing = placing.standing
    if standing is None:
        return [placing.model, *[UNDEFINED] * (len(HEADINGS) - 1)]
    roc_auc = decimal(placing.metrics.roc_auc)
    limits = placing.limits["roc_auc"]
    if limits.ci:
        low, high = limits.ci
        roc_auc += f" [{decimal(low)}, {decimal(high)}]"
    from_best = "" if standing.from_best == Difference(0, (0, 0)) else shown_difference(standing.from_best)
    return [placing.model, str(standing.rank), _ranks(placing), roc_auc, from_best]


def shown_difference(difference: Difference | None) -> str:
    if difference is None:
        return UNDEFINED
    if difference.ci is None:
        return signed(difference.estimate)
    low, high = difference.ci
    return f"{signed(difference.estimate)} [{signed(low)}, {signed(high)}]"


def _ranks(placing: Placing) -> str:
    assert placing.standing
    best = placing.standing.best_rank
    worst = placing.standing.worst_rank
    return str(best) if best == worst else f"{best} to {worst}"


def _forest(placings: list[Placing]) -> Markup | None:
    rows = []
    for each in placings:
        if each.standing:
            gap = each.standing.from_best
            is_descriptive = each.limits["roc_auc"].descriptive
            rows.append(ForestRow(each.model, gap.estimate, gap.ci, is_descriptive, f"rank {_ranks(each)}"))
    if len(rows) < 2:
        return None
    return forest_plot(rows, label="Pooled ROC AUC, less the best model's", reference=0, show=signed)


def _pictures(found: Findings, segment: str, blobs: Blobs) -> list[tuple[str, bytes]]:
    """The crop of the labels and then of each model, with their captions."""
    pictures = [("Labels", blobs.read(found.crops[segment].picture))]
    entries = found.parameters.segments[segment].entries
    for placing in found.placings[segment][: MAX_PICTURES // len(found.grounds)]:
        scored = found.scored[entries[placing.model].prediction]
        rank = f"{placing.standing.rank}. " if placing.standing else ""
        pictures.append((rank + placing.model, blobs.read(scored.score_picture)))
    return pictures
