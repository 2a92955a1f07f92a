"""Says what to resample: each model's rates, and each rate's paired difference from the baseline's."""

from collections.abc import Sequence

from jobs.formats.snapshot import Record, name_key
from jobs.notes import Note
from jobs.positive_holdout import wordings
from jobs.positive_holdout.design.wordings import STRATIFIED_RULE
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.crops import ScoredCrop
from jobs.positive_holdout.scoring.rates import Confusion, Rate, rates_with_intervals
from jobs.stats import Design, Estimand, Sample, difference


def rate_key(role: str, rate: Rate) -> str:
    return f"{role} {rate.name}"


def change_key(role: str, rate: Rate) -> str:
    return f"{role} {rate.name} change"


def estimands_of(crops: Sequence[ScoredCrop], protocol: Protocol) -> tuple[Design, dict[str, Estimand]]:
    """The clusters, and the estimands by `rate_key` and `change_key`."""
    sample = sample_of([crop.record for crop in crops], protocol)
    baseline = protocol.roles[0]
    estimands = {}
    for role in protocol.roles:
        pixels = [crop.counts[role].confusion for crop in crops]
        for rate in rates_with_intervals(protocol.complete_labels):
            estimand = pooled_rate(sample, rate, pixels)
            estimands[rate_key(role, rate)] = estimand
            if role != baseline:
                of_baseline = estimands[rate_key(baseline, rate)]
                estimands[change_key(role, rate)] = difference(estimand, of_baseline)
    return sample.design, estimands


def interval_rule(protocol: Protocol) -> Note:
    """Names the protocol's method, and says how it makes an interval."""
    if protocol.design:
        return STRATIFIED_RULE()
    bootstrap = protocol.bootstrap
    if bootstrap.method == "korn-graubard":
        return wordings.KORN_GRAUBARD()
    wording = wordings.RAO_WU if bootstrap.method == "rao-wu" else wordings.PERCENTILE
    return wording(resamples=bootstrap.resamples, seed=bootstrap.seed)


def sample_of(records: Sequence[Record], protocol: Protocol) -> Sample:
    """A row for each crop, in the protocol's clusters."""
    field = protocol.bootstrap.cluster
    return Sample.of([name_key(getattr(record, field)) for record in records])


def pooled_rate(sample: Sample, rate: Rate, pixels: Sequence[Confusion]) -> Estimand:
    parts = [rate.numerator(crop) for crop in pixels]
    wholes = [rate.denominator(crop) for crop in pixels]
    # A crop with no denominator says nothing of the rate, so it earns no degree of freedom.
    informative = sample.where([whole > 0 for whole in wholes])
    share = informative.ratio(parts, wholes, unit=rate.pixel_weight)
    # The rates that need complete labels are those whose denominator holds the false alarms.
    return share.with_false_alarms() if rate.needs_complete_labels else share
