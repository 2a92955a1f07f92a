"""Drawing the windows. It reads the whole frame, so it is a shard."""

import numpy as np
from pydantic import BaseModel

from jobs.formats.tables import read_table
from jobs.runtime import Stage
from jobs.warning_study.protocol.manifest import STATE_SET, Clip
from jobs.warning_study.protocol.state_settings import State
from jobs.warning_study.sampling.allocation import by_device
from jobs.warning_study.state.frame import COLUMNS, Frame, Stratum
from jobs.warning_study.state.quotas import quotas_of
from jobs.warning_study.state.rounding import expected_draws, rounded
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.timeline import routes_of, seconds_of
from services.blobs import Blobs
from services.digests import Digest
from services.errors import InputError

FRAME = "state_frame"


class ToDraw(BaseModel, frozen=True):
    frame: Digest
    settings: State
    regimes: list[str]
    seed: int


class StratumCount(BaseModel, frozen=True):
    cell: str
    regime: str
    half: str
    rows: int
    quota: int
    windows: int
    removed_by_guard: int
    is_capped: bool  # the device cap has made π unequal within it


class Windows(BaseModel, frozen=True):
    clips: list[Clip]
    strata: list[StratumCount]
    regimes: dict[str, int]
    in_no_cell: dict[str, int]
    in_test_split: int


def draw_windows(frame: Frame, settings: State, seed: int) -> Windows:
    fleet, strata, quotas = frame.fleet, frame.strata, quotas_of(frame, settings)
    groups = [by_device(stratum.units, fleet.device_of_route) for stratum in strata]
    sizes = np.array(
        [[len(group.get(device, ())) for device in range(len(fleet.devices))] for group in groups]
    )
    goes_first = np.array([stratum.cell.split("|")[0] in settings.invalid for stratum in strata])
    expected = expected_draws(sizes, quotas, settings.cap, goes_first)
    draws, guard = rounded(expected, Chance(seed, "state", "rounding")), Guard(settings.guard)

    clips: list[Clip] = []
    counts: dict[int, StratumCount] = {}
    # Rare strata draw first, since the guard would take a larger share of their rows.
    for row in sorted(range(len(strata)), key=lambda row: (not goes_first[row], len(strata[row].units))):
        stratum, drawn, removed = strata[row], [], 0
        for device in np.flatnonzero(draws[row]).tolist():
            units, chance = groups[row][device], Chance(seed, "state", stratum.name, fleet.devices[device])
            places, skipped = guard.draw(units, draws[row, device], chance)
            removed += skipped
            pi = float(f"{expected[row, device] / len(units):.12g}")
            drawn += [_clip(frame, stratum, units[[place]], device, pi) for place in places]
        cell = [
            place
            for place, each in enumerate(strata)
            if (each.cell, each.regime) == (stratum.cell, stratum.regime)
        ]
        shared = {
            "N_cell": int(sizes[cell].sum()),
            "N_covered_cell": float(sizes[cell][expected[cell] > 0].sum()),
            "pi_exact": not removed,
        }
        clips += [clip.model_copy(update=shared) for clip in drawn]
        counts[row] = StratumCount(
            cell=stratum.cell,
            regime=stratum.regime,
            half=stratum.half,
            rows=len(stratum.units),
            quota=quotas[row],
            windows=len(drawn),
            removed_by_guard=removed,
            is_capped=not np.allclose(expected[row], sizes[row] * quotas[row] / len(stratum.units)),
        )
    in_order = [counts[row] for row in range(len(strata))]
    return Windows(
        clips=clips,
        strata=in_order,
        regimes=frame.regimes,
        in_no_cell=frame.in_no_cell,
        in_test_split=frame.in_test_split,
    )


def _clip(frame: Frame, stratum: Stratum, moment: np.ndarray, device: int, pi: float) -> Clip:
    return Clip(
        set=STATE_SET,
        regime=stratum.regime,
        device=frame.fleet.devices[device],
        route=frame.fleet.routes[routes_of(moment).item()],
        t=seconds_of(moment).item(),
        cell=stratum.cell,
        pi=pi,
        stratum=stratum.name,
    )


def compute(shard: ToDraw, blobs: Blobs) -> Windows:
    frame = Frame.read(read_table(blobs.path(shard.frame), FRAME, COLUMNS), shard.settings, shard.regimes)
    windows = draw_windows(frame, shard.settings, shard.seed) if frame.strata else None
    if windows is None or not windows.clips:
        found = ", ".join(list(frame.in_no_cell)[:10]) or "none"
        raise InputError(
            f"{FRAME}: no validation row is in a cell that state.allocation draws from. Other cells: {found}."
        )
    return windows


DRAW_WINDOWS = Stage("draw-windows", 1, ToDraw, Windows, compute, checks_input=True)
