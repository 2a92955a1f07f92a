"""What the JSON report, the page and the terminal say of the pixels on which reviewers disagree."""

from jobs.notes import Note, with_codes
from jobs.notes.numbers import from_to, percent
from jobs.positive_holdout import wordings
from jobs.positive_holdout.disputes.figures import Disagreement, Disputes
from jobs.positive_holdout.disputes.ranges import Range
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.report.fields import Fields, interval_fields
from jobs.positive_holdout.rulings.reporting import ruling_lines
from jobs.positive_holdout.scoring.class_figures import MEAN_IOU
from jobs.positive_holdout.scoring.rates import main_rate


def dispute_fields(disputes: Disputes | None, protocol: Protocol) -> Fields | None:
    if disputes is None:
        return None
    fields: Fields = {"consensus": protocol.consensus, **_disagreement_fields(disputes.of_all)}
    fields["under_the_minimum"] = {
        "crops": len(disputes.under_the_minimum),
        "marked_pixels": disputes.deferred_pixels.marked,
        "disputed_pixels": disputes.deferred_pixels.disputed,
    }
    if protocol.classes:
        fields["classes"] = {name: _disagreement_fields(each) for name, each in disputes.by_class.items()}

    ranges = {}
    for role in protocol.roles:
        ranges[role] = _range_fields(disputes.ranges[role])
        if protocol.classes:
            by_class = disputes.class_ranges[role]
            ranges[role]["classes"] = {name: _range_fields(each) for name, each in by_class.items()}
    return fields | {"ranges": ranges}


def _disagreement_fields(disagreement: Disagreement) -> Fields:
    pixels = disagreement.pixels
    estimates = {"disputed_share": disagreement.disputed_share, "agreement": disagreement.agreement}
    undefined: dict[str, Note] = {}
    if pixels.marked == 0:
        undefined = dict.fromkeys(estimates, wordings.NOTHING_MARKED())
    return {
        "marked_pixels": pixels.marked,
        "agreed_pixels": pixels.agreed,
        "disputed_pixels": pixels.disputed,
        **{name: estimate.estimate for name, estimate in estimates.items()},
        "intervals": {name: interval_fields(estimate) for name, estimate in estimates.items()},
        **with_codes("undefined", undefined),
    }


def _range_fields(ranges: dict[str, Range | None]) -> Fields:
    undefined = {name: wordings.UNDEFINED_EITHER_WAY() for name, ends in ranges.items() if ends is None}
    return {**ranges, **with_codes("undefined", undefined)}


def dispute_lines(disputes: Disputes | None, protocol: Protocol) -> list[str]:
    """The sentences that stand beside the headline."""
    if disputes is None or disputes.of_all.pixels.marked == 0:
        return []
    of_all = disputes.of_all
    agreement = f"The reviewers all agreed on {percent(of_all.agreement.estimate)} of the marked pixels."
    of_rulings = ruling_lines(disputes.rulings)
    if of_all.pixels.disputed == 0:
        was = "remains" if of_rulings else "was"
        first = f"No marked pixel of the scored crops {was} disputed. {agreement}"
        return [first, *of_rulings, *_of_deferred(disputes)]

    share = percent(of_all.disputed_share.estimate)
    lines = [f"{share} of the marked pixels were disputed and left unscored. {agreement}"]
    lines += of_rulings + _of_deferred(disputes)
    if disputes.by_class:
        lines.append(_most_disputed_class(disputes))

    name, label = MEAN_IOU, "Mean IoU"
    if not protocol.classes:
        rate = main_rate(protocol.complete_labels)
        name, label = rate.name, rate.label
    by_role = [f"{from_to(ranges[name])} for {role}" for role, ranges in disputes.ranges.items()]
    lines.append(f"{label}, if the disputed pixels went either way: {'; '.join(by_role)}.")
    return lines


def _of_deferred(disputes: Disputes) -> list[str]:
    deferred = disputes.deferred_pixels
    if deferred.disputed == 0:
        return []
    scored = disputes.of_all.pixels
    share = (scored.disputed + deferred.disputed) / (scored.marked + deferred.marked)
    return [f"With the crops that were deferred for too few agreed pixels, {percent(share)} were disputed."]


def _most_disputed_class(disputes: Disputes) -> str:
    """A wide background dilutes the share of all pixels."""
    shares = {name: each.disputed_share.estimate or 0 for name, each in disputes.by_class.items()}
    name = max(shares, key=shares.__getitem__)
    return f"The most disputed class is {name}, at {percent(shares[name])} of the pixels marked as it."
