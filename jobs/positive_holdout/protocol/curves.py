"""Decides whether a study gets curves."""

from collections.abc import Sequence

from jobs.formats.snapshot import Record, name_key
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.stats.engine import MAX_RESAMPLED_VALUES
from services.errors import InputError

MAX_HISTOGRAMS = 50_000  # one for each cluster, model and class, of 4 kB
_MEASURES_A_CURVE = 13  # average precision, AUROC, the pixels, and ten bins of calibration


def excess_of_curves(protocol: Protocol, clusters: int) -> str | None:
    """Why the study is too large for curves, if it is."""
    curves = len(protocol.roles_with_scores) * len(protocol.classes or ["target"])
    resamples = protocol.bootstrap.resamples
    if curves * clusters > MAX_HISTOGRAMS:
        return f"{curves:,} curves in {clusters:,} clusters pass the limit of {MAX_HISTOGRAMS:,} histograms"
    if curves * _MEASURES_A_CURVE * resamples > MAX_RESAMPLED_VALUES:
        limit = f"the limit of {MAX_RESAMPLED_VALUES:,} resampled values"
        return f"{curves:,} curves with {resamples:,} resamples pass {limit}"
    return None


def why_no_curves(asked: bool | None, protocol: Protocol, selected: Sequence[Record]) -> str | None:
    """For `register`. `asked` is None without a flag, and then nothing is refused."""
    if asked is False:
        return "--no-curves was given"

    clusters = {name_key(getattr(record, protocol.bootstrap.cluster)) for record in selected}
    obstacle = excess_of_curves(protocol, len(clusters))
    if not protocol.roles_with_scores:
        obstacle = "no model is a network or a folder of probabilities"
    if protocol.design:
        obstacle = "they would not be weighted by the design"
    if obstacle and asked:
        raise InputError(f"--curves: {obstacle}. Leave it out.")
    if not obstacle and protocol.classes and not asked:
        return "with classes they add a picture of scores for each class and crop. --curves asks for them"
    return obstacle
