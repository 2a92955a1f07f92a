"""Reads the labelled sample of a run of `map-accuracy`, whichever kind of labels it was given."""

from typing import NamedTuple

from jobs.formats.sample_design import SampleDesign
from jobs.map_accuracy.estimating.spec import BUNDLE, Parameters
from jobs.map_accuracy.labels.designed import join_labels, pinned_design
from jobs.map_accuracy.labels.labelled import LabelledSample
from jobs.map_accuracy.labels.plain import read_plain_sample
from jobs.map_accuracy.labels.rasters import READ_LABELS, units_to_read
from jobs.map_accuracy.sampling.spec import check_pieces
from jobs.runtime import Run


class ReadSample(NamedTuple):
    sample: LabelledSample
    design: SampleDesign | None = None  # None for a sample that was drawn elsewhere
    bundle: str | None = None  # the id of the design's


def read_sample(run: Run, parameters: Parameters) -> ReadSample:
    inputs = run.inputs
    if not inputs.names(BUNDLE):
        return ReadSample(read_plain_sample(inputs, parameters))

    rasters = parameters.label_rasters
    design, bundle = pinned_design(inputs, with_tiles=bool(rasters))
    read = None
    if rasters:
        check_pieces(inputs, rasters)
        read = []
        for shard in run.map(READ_LABELS, units_to_read(inputs, design, rasters)):
            read += shard.units
    return ReadSample(join_labels(inputs, design, parameters, read), design, bundle)
