"""S3 and S3_hard: clips that were found without any of the systems, and are listed in `--candidates`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from jobs.formats.tables import Table, doubts
from jobs.notes import Note
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.manifest import probabilities
from jobs.warning_study.sampling.allocation import Budget, allocate, stratify
from jobs.warning_study.sampling.drawing import CellCount, Drawn, Fleet, draw
from jobs.warning_study.streams.anchor_scores import required_anchor_scores
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.guard import Guard

COLUMNS = ("route", "t", "regime", "device", "set", "cell")
HARD = "S3_hard"
ALL_REGIMES = "all"


def draw_candidates(exposure: Exposure, fleet: Fleet) -> tuple[Drawn, list[Note]]:
    """The clips, and any cautions about their table.

    A row with a π is drawn already, and is kept. The others are eligible, and are drawn from here.
    """
    inputs = exposure.run.inputs
    if not inputs.has("candidates"):
        return Drawn(clips=[], cells=[]), []
    table = columns.small_table(inputs, "candidates", COLUMNS)

    given = []
    eligible = []
    eligible_hard = []
    for clip in sorted(_read(table, exposure), key=_order):
        if clip.set == HARD and not exposure.study.sampling.s3_hard:
            continue
        if clip.pi is not None:
            given.append(clip)
        elif clip.set == HARD:
            eligible_hard.append(clip)
        else:
            eligible.append(clip)

    by_quota = _draw_by_quota(eligible, exposure)
    hard = _draw_hard(eligible_hard, exposure, fleet)
    drawn = Drawn(
        clips=[*given, *by_quota.clips, *hard.clips],
        cells=[*by_quota.cells, *hard.cells],
    )
    return drawn, doubts.of_sheet(table)


def _order(clip: Clip) -> tuple[object, ...]:
    """The draw must not depend on the order of the table's rows."""
    return clip.set, clip.route, clip.t, clip.regime


def _read(table: Table, exposure: Exposure) -> list[Clip]:
    if not len(table):
        return []
    rows = pl.DataFrame(
        {
            "set": columns.choice(table, "set", ["S3", HARD]),
            "regime": columns.choice(table, "regime", exposure.regimes),
            "device": table.text("device"),
            "route": table.text("route"),
            "cell": table.text("cell"),
            "t": columns.seconds(table),
            "pi": probabilities(table) if table.has("pi") else None,
        }
    )
    exposure.check_places(table, rows["route"].to_list(), rows["device"].to_list())
    place = pl.struct("set", "regime", "route", pl.col("t").round(3))
    is_repeat = rows.select(~place.is_first_distinct()).to_series()
    table.refuse(is_repeat, "t", "is a duplicate time on its route. Remove one row.")

    clips = []
    for row in rows.iter_rows(named=True):
        clips.append(Clip(**row, stratum=f"{row['set']}/{row['cell']}"))
    required_anchor_scores(exposure, clips, table)
    return clips


def _draw_by_quota(eligible: Sequence[Clip], exposure: Exposure) -> Drawn:
    """A simple random sample of each cell. A cell with no quota is taken whole."""
    study = exposure.study
    by_cell = defaultdict(list)
    for clip in eligible:
        by_cell[clip.cell].append(clip)

    clips = []
    cells = []
    for cell, members in sorted(by_cell.items()):
        size = len(members)
        quota = study.sampling.candidate_quotas.get(cell, size)
        chosen = Chance(study.seed, "S3", cell).shuffled(members)[:quota]
        update = {
            "pi": len(chosen) / size,
            "N_cell": size,
            "N_covered_cell": float(size),
        }
        clips += [clip.model_copy(update=update) for clip in chosen]
        cells.append(CellCount(set="S3", regime=ALL_REGIMES, cell=cell, N_cell=size, quota=quota))
    return Drawn(clips=clips, cells=cells)


def _draw_hard(eligible: Sequence[Clip], exposure: Exposure, fleet: Fleet) -> Drawn:
    """All of a regime's hard candidates are one cell, which is drawn with its own seed and device cap."""
    settings = exposure.study.sampling
    name = "+".join(sorted({clip.cell for clip in eligible}))
    cells = {}
    for regime in exposure.regimes:
        members = [clip for clip in eligible if clip.regime == regime]
        if members:
            cells[regime, name] = np.sort(exposure.moments(members))

    quotas = dict.fromkeys(cells, settings.hard_clips)
    strata = stratify(cells, quotas, fleet.device_of_route, pool_up_to=settings.hard_cap)
    allocate(strata, Budget(quotas, settings.hard_cap))
    return draw(HARD, strata, quotas, fleet, settings.hard_seed, Guard())
