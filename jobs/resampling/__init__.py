"""The bootstrap as a stage. A job lists `RESAMPLE` among its stages, and its plan calls `resample`."""

from jobs.resampling.stage import RESAMPLE, resample

__all__ = ["RESAMPLE", "resample"]
