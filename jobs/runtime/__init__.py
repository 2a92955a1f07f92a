"""Runs a job: plans its shards, computes them locally or on Celery, and publishes the bundle.

The runtime knows no job family, and a family needs only the names exported here. To read it, begin with:

job.py       what a family supplies: stages, a plan and a report
runs.py      the records that a run leaves in the store, with those of each try in generations.py
launch.py    from a submission to the run's end, on either engine (local.py, cluster/)
reducer.py   replays the plan from stored results, and publishes
"""

from jobs.runtime.inputs import Inputs
from jobs.runtime.job import Job, Report, Run, Stage, Summary
from jobs.runtime.submission import NamedPath, Submission

__all__ = ["Inputs", "Job", "NamedPath", "Report", "Run", "Stage", "Submission", "Summary"]
