"""The bootstrap job: rows to cluster totals, then ranges of resamples, then the report."""

from jobs.bootstrap.report import make_report
from jobs.bootstrap.shards import TABLE, TOTALS, Rows
from jobs.bootstrap.spec import Parameters
from jobs.bootstrap.submit import submit
from jobs.resampling import RESAMPLE, resample
from jobs.runtime import Job, Report, Run
from jobs.stats.packing import unpack


def plan(parameters: Parameters, run: Run) -> Report:
    parameters.question.check("run.json")  # a stranger's spec has not been through `submit`
    totals = run.one(TOTALS, Rows(table=run.inputs.digest(TABLE), question=parameters.question))
    design, estimands = unpack(run.blobs.read(totals.estimands))
    estimates = resample(run, design, estimands, parameters.settings)
    return make_report(parameters, design, totals.outline, totals.outline.annotate(estimates))


BOOTSTRAP = Job("bootstrap", 2, Parameters, submit, plan, [TOTALS, RESAMPLE])
