"""The tables, the plot and the pictures of a ranking's page."""

from enum import IntEnum, auto

from markupsafe import Markup

from jobs.ink_validation.ranking import cautions, wordings
from jobs.ink_validation.ranking.findings import Findings, Placing
from jobs.ink_validation.ranking.ranks import FROM_ITSELF, Difference
from jobs.ink_validation.ranking.spec import POOLED
from jobs.ink_validation.report.precision import decimal, format_for, shown_gap, shown_level
from jobs.ink_validation.wordings import SAME_AS_LABELS
from jobs.notes import Note
from jobs.notes.numbers import UNDEFINED, counted
from jobs.reports.answer import Answer, in_words
from jobs.reports.figures import ForestRow, bars, forest_plot
from services.blobs import Blobs

HEADINGS = ["Model", "Rank", "Could be", "ROC AUC", "Gap to the best"]
ROWS_AT_FIRST = 5  # of the plot on the first screen
WHAT_AUC_IS = "That says how well it tells ink from background, where 0.5 is chance."
RIVALS_NAMED = 3
MAX_PICTURES = 400  # of about 100 kB each. Past this, each segment shows only its best models


class Gravity(IntEnum):
    """What a warning is about, the gravest first."""

    WINNER_SAW_THE_LABELS = auto()
    OF_THE_WINNER = auto()
    OF_THE_INTERVALS = auto()
    OTHER = auto()


def page_context(found: Findings, blobs: Blobs) -> dict[str, object]:
    return {
        "found": found,
        "limitations": cautions.limitations(),
        "warnings": cautions.warnings(found),
        "headings": HEADINGS,
        "shown_cells": shown_cells,
        "shown_difference": shown_difference,
        "shown_metric": shown_metric,
        "decimal": decimal,
        "forest": _forest(found.placings[POOLED]) if len(found.placings[POOLED]) > ROWS_AT_FIRST else None,
        "pictures": {name: _pictures(found, name, blobs) for name in found.grounds},
    }


def answer(found: Findings) -> Answer:
    pooled = found.placings[POOLED]
    finding: str = cautions.answer(found)
    picture = _forest(pooled[:ROWS_AT_FIRST])
    if picture is None:
        pixels = {name: ground.pixels for name, ground in found.grounds.items()}
        picture = bars(dict(list(pixels.items())[:ROWS_AT_FIRST]), label="Pixels scored")
    else:
        finding = _finding(pooled)

    caveats: list[str] = [wordings.THESE_SEGMENTS(), wordings.WINNER_FLATTERED()]
    if warnings := cautions.warnings(found):
        winner = pooled[0].model if pooled else None
        gravest = min(warnings, key=lambda warning: _gravity(warning, winner))
        others = len(warnings) - 1
        more = f" The report has {counted(others, 'more warning')}, below." if others else ""
        can_undo_the_finding = _gravity(gravest, winner) < Gravity.OTHER
        caveats.insert(0 if can_undo_the_finding else len(caveats), gravest + more)
    return Answer(finding, picture, basis(found), caveats)


def _gravity(warning: Note, winner: str | None) -> Gravity:
    if warning.code == wordings.ON_SEGMENT.code and warning.values["segment"] == POOLED:
        return Gravity.OF_THE_INTERVALS
    if warning.code != wordings.OF_MODEL.code or warning.values["model"] != winner:
        return Gravity.OTHER
    if warning.values["warning"].code in (wordings.TRAINED_ON.code, SAME_AS_LABELS.code):
        return Gravity.WINNER_SAW_THE_LABELS
    return Gravity.OF_THE_WINNER


def _finding(pooled: list[Placing]) -> str:
    """What `cautions.answer` says, with the AUC's interval and no more digits than a reader needs."""
    best, *others = pooled
    interval = best.limits["roc_auc"].ci
    figure = in_words(best.metrics.roc_auc, interval, format_for(interval))
    if not others:
        return f"{best.model} has a pooled ROC AUC of {figure}. {WHAT_AUC_IS} No other has every segment."
    leader = f"{best.model} has the highest pooled ROC AUC of {len(pooled)} models: {figure}. {WHAT_AUC_IS}"
    rivals = cautions.rivals_of_best(others)
    if not rivals and best.limits["roc_auc"].descriptive:
        return f"{leader} But its lead rests on too little evidence for a firm claim."
    if not rivals:
        return f"{leader} On these segments, it is clearly ahead of every other."
    if len(rivals) > RIVALS_NAMED:
        return f"{leader} But any of {len(rivals)} others could be the best."
    return f"{leader} But its lead is not clear: {' or '.join(rivals)} could be the best."


def basis(found: Findings) -> str:
    """It completes "It rests on"."""
    grounds = found.grounds.values()
    pixels = sum(ground.pixels for ground in grounds)
    tiles = sum(len(ground.tiling.cells) for ground in grounds)
    level = found.parameters.bootstrap.level
    return (
        f"{pixels:,} pixels, in {counted(tiles, 'tile')} of {counted(len(grounds), 'segment')}. With "
        f"{level:.0%} confidence, the true ranks and gaps all lie within their ranges."
    )


def shown_cells(placing: Placing) -> list[str]:
    """Under `HEADINGS`."""
    standing = placing.standing
    if standing is None:
        return [placing.model, *[UNDEFINED] * (len(HEADINGS) - 1)]
    roc_auc = shown_level(placing.metrics.roc_auc, placing.limits["roc_auc"].ci)
    from_best = "" if standing.from_best == FROM_ITSELF else shown_difference(standing.from_best)
    return [placing.model, str(standing.rank), _ranks(placing), roc_auc, from_best]


def shown_difference(difference: Difference | None) -> str:
    if difference is None:
        return UNDEFINED
    return shown_gap(difference.estimate, difference.ci)


def shown_metric(placing: Placing, metric: str) -> str:
    """Without its interval, but no more precise than that allows."""
    limits = placing.limits.get(metric)
    show = format_for(limits.ci if limits else None)
    return show(getattr(placing.metrics, metric))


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
            ci = None if gap == FROM_ITSELF else gap.ci
            is_descriptive = each.limits["roc_auc"].descriptive
            is_settled = each.standing.best_rank == each.standing.worst_rank
            note = f"rank {_ranks(each)}" if is_settled else f"could rank {_ranks(each)}"
            text = "highest score," if gap == FROM_ITSELF else ""
            rows.append(ForestRow(each.model, gap.estimate, ci, is_descriptive, note, text))
    if not rows:
        return None
    return forest_plot(rows, label="Gap to the highest pooled ROC AUC", reference=0)


def _pictures(found: Findings, segment: str, blobs: Blobs) -> list[tuple[str, bytes]]:
    """The crop of the labels and then of each model, with their captions."""
    pictures = [("Labels", blobs.read(found.crops[segment].picture))]
    entries = found.parameters.segments[segment].entries
    for placing in found.placings[segment][: MAX_PICTURES // len(found.grounds)]:
        scored = found.scored[entries[placing.model].prediction]
        rank = f"{placing.standing.rank}. " if placing.standing else ""
        pictures.append((rank + placing.model, blobs.read(scored.score_picture)))
    return pictures
