"""The part of a plan that counts objects: objects → resample, and then the figures join the report."""

from dataclasses import replace

from jobs.inference.predictions import Predictions
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.objects.figures import ObjectCounts, ObjectEstimates, object_estimands
from jobs.positive_holdout.objects.files import OBJECTS_FILE, objects_table, report_with_objects
from jobs.positive_holdout.objects.section import ObjectSection
from jobs.positive_holdout.objects.stage import MATCH_OBJECTS, crops_to_match
from jobs.resampling import resample
from jobs.runtime import Report, Run

CROPS_A_MESSAGE = 16


def with_objects(report: Report, run: Run, cohort: Cohort, predictions: Predictions) -> Report:
    """The same report, unless the protocol asks for objects."""
    protocol = cohort.protocol
    rules = protocol.objects
    if rules is None:
        return report

    shards = crops_to_match(cohort, predictions, rules)
    crops = run.map(MATCH_OBJECTS, shards, per_message=CROPS_A_MESSAGE)
    counts = ObjectCounts(protocol, rules, cohort.eligible, crops)

    design, estimands = object_estimands(counts)
    estimates = ObjectEstimates(resample(run, design, estimands, protocol.bootstrap.settings))

    files = dict(report.files)
    files[report.main] = report_with_objects(files[report.main], counts, estimates)
    files[OBJECTS_FILE] = objects_table(counts)
    section = ObjectSection(counts, estimates)
    summary = report.summary.model_copy(update={"lines": report.summary.lines + section.lines()})
    return replace(report, files=files, summary=summary, context={**report.context, "objects": section})
