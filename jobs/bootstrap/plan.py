"""The bootstrap job: rows to cluster totals, then ranges of resamples, then the report."""

from jobs.bootstrap.report import Results, make_report
from jobs.bootstrap.spec import Parameters
from jobs.bootstrap.submit import submit
from jobs.bootstrap.totals import COUNTS, TABLE, TOTALS, Rows
from jobs.resampling import RESAMPLE, resample
from jobs.runtime import Job, Report, Run
from jobs.stats.packing import unpack


def plan(parameters: Parameters, run: Run) -> Report:
    question = parameters.question
    settings = parameters.settings
    question.check("run.json")  # a stranger's spec has not been through `submit`

    is_poststratified = question.survey and question.survey.poststratify
    counts = run.inputs.digest(COUNTS) if is_poststratified else None
    rows = Rows(table=run.inputs.digest(TABLE), question=question, counts=counts)
    totals = run.one(TOTALS, rows)
    design, estimands = unpack(run.blobs.read(totals.estimands))

    estimates = resample(run, design, estimands, settings)
    estimates = totals.outline.annotate(estimates)
    return make_report(Results(question, settings, design, totals.outline, estimates))


BOOTSTRAP = Job("bootstrap", 2, Parameters, submit, plan, [TOTALS, RESAMPLE])
