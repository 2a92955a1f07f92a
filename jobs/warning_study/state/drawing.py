"""The stage that draws a state validation's windows. It reads the whole frame, so it is a shard."""

import numpy as np
from pydantic import BaseModel

from jobs.formats.tables import Table, doubts, read_table
from jobs.notes import Note
from jobs.runtime import Stage
from jobs.warning_study.protocol.clip import STATE_SET, Clip
from jobs.warning_study.protocol.state_settings import State, state_of
from jobs.warning_study.sampling.allocation import by_device
from jobs.warning_study.state import wordings
from jobs.warning_study.state.frame import COLUMNS, Frame
from jobs.warning_study.state.quotas import quotas_of
from jobs.warning_study.state.rounding import expected_draws, rounded
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.timeline import LONG_GAP, routes_of, seconds_of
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
    regimes: dict[str, int]  # each one's rows
    in_no_cell: dict[str, int]  # rows, by what their cell would be called
    in_test_split: int
    cautions: list[Note] = []  # about the frame's table


class _Draw:
    """How many windows each stratum draws from each device. A row of each table is a stratum."""

    def __init__(self, frame: Frame, settings: State, seed: int) -> None:
        self._frame = frame
        self._seed = seed
        self._guard = Guard(settings.guard)
        self._quotas = quotas_of(frame, settings)

        fleet = frame.fleet
        self._units = [by_device(stratum.units, fleet.device_of_route) for stratum in frame.strata]
        self._sizes = np.zeros((len(frame.strata), len(fleet.devices)), dtype=int)
        for row, of_devices in enumerate(self._units):
            for device, units in of_devices.items():
                self._sizes[row, device] = len(units)

        states = [state_of(stratum.cell) for stratum in frame.strata]
        self._goes_first = np.array([state in settings.invalid for state in states])
        self._expected = expected_draws(self._sizes, self._quotas, settings.cap, self._goes_first)
        self._draws = rounded(self._expected, Chance(seed, "state", "rounding"))

    def order(self) -> list[int]:
        """Rare strata draw first, since the guard would take a larger share of their rows."""
        sizes = self._sizes.sum(axis=1)
        return sorted(range(len(sizes)), key=lambda row: (not self._goes_first[row], sizes[row]))

    def from_stratum(self, row: int) -> tuple[list[Clip], StratumCount]:
        stratum = self._frame.strata[row]
        clips = []
        removed = 0
        for device in np.flatnonzero(self._draws[row]).tolist():
            drawn, skipped = self._from_device(row, device)
            clips += drawn
            removed += skipped

        update = {**self._cell_sizes(row), "pi_exact": not removed}
        uncapped = self._sizes[row] * self._quotas[row] / len(stratum.units)
        count = StratumCount(
            cell=stratum.cell,
            regime=stratum.regime,
            half=stratum.half,
            rows=len(stratum.units),
            quota=self._quotas[row],
            windows=len(clips),
            removed_by_guard=removed,
            is_capped=not np.allclose(self._expected[row], uncapped),
        )
        return [clip.model_copy(update=update) for clip in clips], count

    def _from_device(self, row: int, device: int) -> tuple[list[Clip], int]:
        """The clips, and how many draws the guard removed."""
        stratum = self._frame.strata[row]
        fleet = self._frame.fleet
        units = self._units[row][device]
        chance = Chance(self._seed, "state", stratum.name, fleet.devices[device])
        places, removed = self._guard.draw(units, self._draws[row, device], chance)

        pi = self._expected[row, device] / len(units)
        clips = []
        for place in places:
            moment = units[[place]]
            clip = Clip(
                set=STATE_SET,
                regime=stratum.regime,
                device=fleet.devices[device],
                route=fleet.routes[routes_of(moment).item()],
                t=seconds_of(moment).item(),
                cell=stratum.cell,
                pi=float(f"{pi:.12g}"),  # the fitting's last bits may differ between machines
                stratum=stratum.name,
            )
            clips.append(clip)
        return clips, removed

    def _cell_sizes(self, row: int) -> dict[str, float]:
        """The rows of this stratum's cell and regime, and those of them that had a chance."""
        cells = [(stratum.cell, stratum.regime) for stratum in self._frame.strata]
        is_own = [cell == cells[row] for cell in cells]
        sizes = self._sizes[is_own]
        had_chance = self._expected[is_own] > 0
        return {
            "N_cell": int(sizes.sum()),
            "N_covered_cell": float(sizes[had_chance].sum()),
        }


def draw_windows(frame: Frame, settings: State, seed: int) -> Windows:
    draw = _Draw(frame, settings, seed)
    clips = []
    counts = {}
    for row in draw.order():
        drawn, counts[row] = draw.from_stratum(row)
        clips += drawn
    return Windows(
        clips=clips,
        strata=[counts[row] for row in sorted(counts)],
        regimes=frame.regimes,
        in_no_cell=frame.in_no_cell,
        in_test_split=frame.in_test_split,
    )


def _cautions(frame: Frame, table: Table) -> list[Note]:
    cautions = []
    if frame.usual_gap and frame.usual_gap > LONG_GAP:
        cautions.append(wordings.ROWS_FAR_APART(gap=frame.usual_gap))
    cautions += doubts.of_ids(FRAME, "device", frame.fleet.devices)
    cautions += doubts.of_ids(FRAME, "route", frame.fleet.routes)
    cautions += doubts.of_sheet(table)
    return cautions


def compute(shard: ToDraw, blobs: Blobs) -> Windows:
    table = read_table(blobs.path(shard.frame), FRAME, COLUMNS)
    frame = Frame.read(table, shard.settings, shard.regimes)
    if frame.strata:
        windows = draw_windows(frame, shard.settings, shard.seed)
        if windows.clips:
            return windows.model_copy(update={"cautions": _cautions(frame, table)})
    found = ", ".join(list(frame.in_no_cell)[:10]) or "none"
    raise InputError(
        f"{FRAME}: no validation row is in a cell that state.allocation draws from. Other cells: {found}."
    )


DRAW_WINDOWS = Stage(
    name="draw-windows",
    version=2,
    arguments=ToDraw,
    result=Windows,
    compute=compute,
    checks_input=True,
)
