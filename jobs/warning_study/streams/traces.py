"""How a shard is told which scores to read: those of one system in one regime, as blobs."""

from pydantic import BaseModel

from jobs.warning_study.protocol.study import Split
from jobs.warning_study.streams.alerts import Trace
from jobs.warning_study.streams.scores import get_floats, get_moments
from services.blobs import Blobs
from services.digests import Digest


class StoredTrace(BaseModel, frozen=True):
    moments: Digest
    scores: Digest
    hours: float


class Traces(BaseModel, frozen=True):
    system: str
    regime: str
    cooldown: int  # in ticks
    splits: dict[Split, StoredTrace]

    @property
    def label(self) -> str:
        return f"{self.system}, {self.regime}"

    def read(self, blobs: Blobs) -> dict[Split, Trace]:
        traces = {}
        for split, stored in self.splits.items():
            traces[split] = Trace(
                moments=get_moments(blobs, stored.moments),
                scores=get_floats(blobs, stored.scores),
                hours=stored.hours,
                cooldown=self.cooldown,
            )
        return traces
