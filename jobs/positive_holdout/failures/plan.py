"""The last part of an evaluation's plan: adds `crops.csv`, and any curves and slices, to its report."""

from collections.abc import Sequence
from dataclasses import replace

from jobs.inference.predictions import Predictions
from jobs.positive_holdout.failures import wordings
from jobs.positive_holdout.failures.comparing import Key
from jobs.positive_holdout.failures.crops import CROPS_FILE, CountedCrop, crops_table, rates_of
from jobs.positive_holdout.failures.curve_files import curve_files, score_files
from jobs.positive_holdout.failures.curves import LABELS, measure_curves
from jobs.positive_holdout.failures.plots import plots_of
from jobs.positive_holdout.failures.slice_files import slice_files
from jobs.positive_holdout.failures.slices import measure_slices
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Report, Run


def with_failures(
    report: Report, run: Run, crops: Sequence[CountedCrop], predictions: Predictions, protocol: Protocol
) -> Report:
    rates = rates_of(run, protocol)
    with_intervals = [rate for rate in rates if rate.has_interval]
    with_intervals.sort(key=lambda rate: rate.shown_last)
    files = {**report.files, CROPS_FILE: crops_table(crops, protocol, rates)}
    blob_files = dict(report.blob_files)

    curves = None
    if protocol.curves:
        curves = measure_curves(run, crops, predictions, protocol, with_intervals)
        files |= curve_files(curves)
        blob_files |= score_files(crops, predictions, protocol)

    slices = None
    if protocol.slices:
        slices = measure_slices(run, crops, protocol, with_intervals)
        files |= slice_files(slices)

    context = {
        **report.context,
        "curves": curves,
        "curve_labels": LABELS,
        "curve_key": Key,
        "plots_of": plots_of,
        "slices": slices,
        "slices_note": wordings.SLICES_ARE_NOT_ADJUSTED(),
    }
    return replace(report, files=files, blob_files=blob_files, context=context)
