"""S3 and S3_hard: clips that were found without any of the systems."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from jobs.formats.tables import Table
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.manifest import Clip, probabilities
from jobs.warning_study.sampling.allocation import Budget, allocate, stratify
from jobs.warning_study.sampling.drawing import CellCount, Drawn, Fleet, draw
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.guard import Guard

COLUMNS = ("route", "t", "regime", "device", "set", "cell")
HARD = "S3_hard"
ALL_REGIMES = "all"


def draw_candidates(exposure: Exposure, fleet: Fleet) -> Drawn:
    """A row with a π is drawn already, and is kept. The others are eligible, and are drawn from here."""
    if not exposure.run.inputs.has("candidates"):
        return Drawn(clips=[], cells=[])
    table = columns.small_table(exposure.run.inputs, "candidates", COLUMNS)
    rows = sorted(_read(table, exposure), key=lambda clip: (clip.set, clip.route, clip.t, clip.regime))
    rows = [clip for clip in rows if clip.set != HARD or exposure.study.sampling.s3_hard]
    eligible = [clip for clip in rows if clip.pi is None]
    by_quota = _by_quota([clip for clip in eligible if clip.set != HARD], exposure)
    hard = _hard([clip for clip in eligible if clip.set == HARD], exposure, fleet)
    given = [clip for clip in rows if clip.pi is not None]
    return Drawn(clips=[*given, *by_quota.clips, *hard.clips], cells=[*by_quota.cells, *hard.cells])


def _read(table: Table, exposure: Exposure) -> list[Clip]:
    if not len(table):
        return []
    frame = pl.DataFrame(
        {
            "set": columns.choice(table, "set", ["S3", HARD]),
            "regime": columns.choice(table, "regime", exposure.regimes),
            **{name: table.text(name) for name in ("device", "route", "cell")},
            "t": columns.seconds(table),
            "pi": probabilities(table) if table.has("pi") else None,
        }
    )
    exposure.check_places(table, frame["route"].to_list(), frame["device"].to_list())
    places = frame.select(pl.struct("set", "regime", "route", pl.col("t").round(3))).to_series()
    table.refuse(~places.is_first_distinct(), "t", "is a duplicate time on its route. Remove one row.")
    clips = [Clip(**row, stratum=f"{row['set']}/{row['cell']}") for row in frame.iter_rows(named=True)]
    exposure.checked_anchor_scores(table, clips)
    return clips


def _by_quota(eligible: Sequence[Clip], exposure: Exposure) -> Drawn:
    """A cell with no quota is taken whole."""
    by_cell = defaultdict(list)
    for clip in eligible:
        by_cell[clip.cell].append(clip)
    clips, cells = [], []
    for cell, members in sorted(by_cell.items()):
        quota, size = exposure.study.sampling.candidate_quotas.get(cell, len(members)), len(members)
        chosen = Chance(exposure.study.seed, "S3", cell).shuffled(members)[:quota]
        update = {"pi": len(chosen) / size, "N_cell": size, "N_covered_cell": float(size)}
        clips += [clip.model_copy(update=update) for clip in chosen]
        cells.append(CellCount(set="S3", regime=ALL_REGIMES, cell=cell, N_cell=size, quota=quota))
    return Drawn(clips=clips, cells=cells)


def _hard(eligible: Sequence[Clip], exposure: Exposure, fleet: Fleet) -> Drawn:
    settings, name = exposure.study.sampling, "+".join(sorted({clip.cell for clip in eligible}))
    cells = {
        (regime, name): np.sort(exposure.moments(members))
        for regime in exposure.regimes
        if (members := [clip for clip in eligible if clip.regime == regime])
    }
    quotas = dict.fromkeys(cells, settings.hard_clips)
    strata = stratify(cells, quotas, fleet.device_of_route, pool_up_to=settings.hard_cap)
    allocate(strata, Budget(quotas, settings.hard_cap))
    return draw(HARD, strata, quotas, fleet, settings.hard_seed, Guard())
