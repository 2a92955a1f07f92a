"""The parameters of the three jobs. Everything else is in the protocol, which is an input."""

from pydantic import BaseModel

from jobs.inference.spec import DeviceChoice


class FreezeParameters(BaseModel, frozen=True):
    references: int


class EvaluateParameters(BaseModel, frozen=True):
    device: DeviceChoice


class HoldoutParameters(BaseModel, frozen=True):
    references: int
    device: DeviceChoice
