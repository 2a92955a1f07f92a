"""The job `map-accuracy`: read the labels → estimate. Only labels in rasters need a stage."""

from jobs.map_accuracy.estimating.cautions import cautions_of, limitations_of
from jobs.map_accuracy.estimating.figures import estimate
from jobs.map_accuracy.estimating.report import accuracy_report
from jobs.map_accuracy.estimating.results import results_of
from jobs.map_accuracy.estimating.spec import Parameters
from jobs.map_accuracy.estimating.submit import submit
from jobs.map_accuracy.labels.rasters import READ_LABELS
from jobs.map_accuracy.labels.reading import read_sample
from jobs.runtime import Job, Report, Run


def plan(parameters: Parameters, run: Run) -> Report:
    sample, design, bundle = read_sample(run, parameters)
    figures = estimate(sample, parameters.level)
    results = results_of(sample, figures, parameters.level, design, bundle)
    cautions = cautions_of(sample, figures, design)
    limitations = limitations_of(sample, design)
    return accuracy_report(results, cautions, limitations)


MAP_ACCURACY = Job(
    name="map-accuracy", version=2, parameters=Parameters, submit=submit, plan=plan, stages=(READ_LABELS,)
)
