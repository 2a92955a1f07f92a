"""A clip: one moment of one route that was drawn for rating, with its inclusion probability π."""

from pydantic import BaseModel

from services.digests import digest_json

SETS = ("S1", "S2", "S3", "S3_hard")
NATURAL_SETS = ("S1", "S2")  # they partition the exposure, so only they may enter a natural rate
STATE_SET = "state"


class Clip(BaseModel, frozen=True):
    """Each field is a column of manifest.csv."""

    clip_id: str = ""
    set: str
    regime: str
    device: str
    route: str
    t: float  # the anchor, in seconds from the start of the route
    cell: str
    pi: float | None
    N_cell: int | None = None  # the units of its cell
    N_covered_cell: float | None = None  # those of them that had a chance of being drawn
    calibration: bool = False
    stratum: str = ""
    phase: int | None = None
    pi_exact: bool = True  # false where the same-route guard removed a draw from the stratum
    N_set: int | None = None  # the units of its set and regime, with those of cells that got no clip
    reallocated: bool = False
    span_seconds: float | None = None  # in the repaired design, it counts events that begin so soon after t

    @property
    def weight(self) -> float:
        """The units that it stands for, post-stratified to the full cell. Only S1 and S2 have weights."""
        if self.set not in NATURAL_SETS:
            return 0.0
        if not (self.pi and self.N_cell and self.N_covered_cell):
            return 0.0
        return self.N_cell / self.N_covered_cell / self.pi

    @property
    def inverse_pi(self) -> float:
        return 1 / (self.pi or 1)

    @property
    def seal(self) -> str:
        """A hash of the row, which shows whether it was edited after the draw."""
        # Six digits of a number survive when a spreadsheet saves the file again.
        counts = [self.pi, self.N_cell, self.N_covered_cell]
        numbers = [f"{count or 0:.6g}" for count in counts]
        if self.span_seconds is not None:
            numbers.append(f"{self.span_seconds:.6g}")
        place = [self.regime.casefold(), self.device, self.route, round(self.t, 3)]
        digest = digest_json([self.clip_id, self.set, self.cell, self.calibration, place, numbers])
        return "s" + digest[:12]
