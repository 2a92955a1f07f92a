"""The job `map-accuracy`: read the labels → estimate. Only labels in rasters need a stage."""

from jobs.map_accuracy.estimating.cautions import cautions_of, limitations_of
from jobs.map_accuracy.estimating.figures import estimate
from jobs.map_accuracy.estimating.report import accuracy_report
from jobs.map_accuracy.estimating.results import results_of
from jobs.map_accuracy.estimating.spec import BUNDLE, Parameters
from jobs.map_accuracy.estimating.submit import submit
from jobs.map_accuracy.labels.designed import join_labels, pinned_design
from jobs.map_accuracy.labels.plain import read_plain_sample
from jobs.map_accuracy.labels.rasters import READ_LABELS, units_to_read
from jobs.map_accuracy.sampling.spec import check_pieces
from jobs.runtime import Job, Report, Run


def plan(parameters: Parameters, run: Run) -> Report:
    inputs = run.inputs
    rasters = parameters.label_rasters
    design = bundle = read = None
    if inputs.names(BUNDLE):
        design, bundle = pinned_design(inputs, with_tiles=bool(rasters))
        if rasters:
            check_pieces(inputs, rasters)
            shards = run.map(READ_LABELS, units_to_read(inputs, design, rasters))
            read = [unit for shard in shards for unit in shard.units]
        sample = join_labels(inputs, design, parameters, read)
    else:
        sample = read_plain_sample(inputs, parameters)

    figures = estimate(sample, parameters.level)
    results = results_of(sample, figures, parameters.level, design, bundle)
    return accuracy_report(results, cautions_of(sample, figures, design), limitations_of(sample, design))


MAP_ACCURACY = Job(
    name="map-accuracy", version=2, parameters=Parameters, submit=submit, plan=plan, stages=(READ_LABELS,)
)
