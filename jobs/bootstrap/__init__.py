"""Weighted estimates with cluster bootstrap intervals, for any table. `estimate` is for notebooks."""

from jobs.bootstrap.notebook import estimate

__all__ = ["estimate"]
