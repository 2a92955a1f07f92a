"""Runs, stages and shards, the two engines, and the reducer. It knows no job family.

A family needs only the names exported here.
"""

from jobs.runtime.inputs import Inputs
from jobs.runtime.job import Job, Report, Run, Stage, Summary
from jobs.runtime.submission import NamedPath, Submission

__all__ = ["Inputs", "Job", "NamedPath", "Report", "Run", "Stage", "Submission", "Summary"]
