"""The first screen of the page of a freeze, and of an evaluation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from jobs.notes import Note
from jobs.notes.numbers import counted, percent, points
from jobs.positive_holdout import wordings
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.report.limitations import caveats, class_caveats, limitations, model_caveats
from jobs.positive_holdout.scoring.class_evaluation import ClassEvaluation
from jobs.positive_holdout.scoring.class_figures import MEAN_IOU
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.scoring.rates import BACKGROUND_RATE, main_rate
from jobs.reports.answer import Answer, in_words
from jobs.reports.figures import ForestRow, bars, forest_plot
from jobs.stats import Estimate

# Where no caveat must stand before the figures, the first of these that applies is the gravest.
_BY_GRAVITY = (
    wordings.NO_REFERENCE,
    wordings.CROPS_OVERLAP,
    wordings.CONSENSUS_IS_EASY,
    wordings.MAJORITY_LABELS,
    wordings.UNSCORED_PIXELS,
    wordings.UNSCORED_BY_CLASS,
)
_VERDICTS = {
    "above": "so it is clearly higher",
    "below": "so it is clearly lower",
    "matches": "so these crops show no clear difference",
}


@dataclass(frozen=True)
class _Headline:
    """The one figure that a page opens with, and how to get it for a model."""

    name: str
    scored: str  # the pixels that it rests on
    interval: Callable[[str], Estimate]
    change: Callable[[str], Estimate]
    recall_of: str = ""  # the pixels to be found, if the figure is a recall


def freeze_answer(cohort: Cohort) -> Answer:
    eligible = len(cohort.eligible)
    selected = len(cohort.records)
    return Answer(
        finding=f"The labels are now fixed, and {eligible:,} of {counted(selected, 'selected crop')} can be "
        "scored. This report says nothing yet of how good any model is.",
        picture=bars({"Can be scored": eligible, "Deferred": selected - eligible}, label="Crops"),
        rests_on=f"{_reviews(cohort)} of each crop. These are counts, so they need no interval.",
        caveats=caveats(cohort) or _gravest_limitation(cohort),
    )


def evaluation_answer(evaluation: Evaluation) -> Answer:
    protocol = evaluation.protocol
    rate = main_rate(protocol.complete_labels)
    target = protocol.target or "the target"
    marked = "that the reviewers agreed to mark" if len(evaluation.cohort.reviews) > 1 else "labelled"
    name = f"IoU for {target}" if protocol.complete_labels else f"recall of {target}"
    headline = _Headline(
        name=name,
        scored=f"{counted(evaluation.pooled.supervised_positive_pixels, 'pixel')} of the target",
        interval=lambda role: evaluation.interval(role, rate),
        change=lambda role: evaluation.change(role, rate),
        recall_of="" if protocol.complete_labels else f"the pixels {marked} as {target}",
    )
    answer = _answer(evaluation, headline, rate.label, model_caveats(evaluation))
    if protocol.complete_labels:
        return answer
    return replace(answer, caveats=[*answer.caveats, _false_alarms(evaluation)])


def _false_alarms(evaluation: Evaluation) -> str:
    """A model that marks every pixel has a recall of 100%, so a recall must not stand alone."""
    role = evaluation.protocol.headline_role
    figure = evaluation.interval(role, BACKGROUND_RATE)
    if figure.estimate is None:
        return "Recall ignores false alarms, and no background was scored to measure them."
    share = in_words(figure.estimate, figure.ci)
    return (
        f"Recall ignores false alarms: “{role}” wrongly marks {share} of the pixels labelled as background."
    )


def class_answer(evaluation: ClassEvaluation) -> Answer:
    classes = counted(len(evaluation.classes), "class", "classes")
    in_the_mean = len(evaluation.matrices[evaluation.protocol.headline_role].ious)
    if in_the_mean < len(evaluation.classes):
        classes = f"{in_the_mean} of {classes}"
    headline = _Headline(
        name=f"mean IoU over {classes}",
        scored=counted(evaluation.pooled.scored_pixels, "scored pixel"),
        interval=lambda role: evaluation.interval(role, MEAN_IOU),
        change=lambda role: evaluation.change(role, MEAN_IOU),
    )
    return _answer(evaluation, headline, "Mean IoU", class_caveats(evaluation))


def _answer(
    evaluation: Evaluation | ClassEvaluation, headline: _Headline, label: str, of_models: Sequence[Note]
) -> Answer:
    cohort = evaluation.cohort
    protocol = evaluation.protocol
    rows = []
    for role in protocol.roles:
        figure = headline.interval(role)
        rows.append(ForestRow(role, figure.estimate, figure.ci, figure.descriptive))

    crops = counted(len(evaluation.crops), "crop")
    if protocol.bootstrap.cluster == "spatial_group":
        crops += f" in {counted(len(evaluation.groups), 'spatial group')}"

    before_any_figure = [*caveats(cohort), *of_models]
    of_interval = headline.interval(protocol.headline_role).warnings
    return Answer(
        finding=_finding(protocol, headline),
        picture=forest_plot(rows, label=f"{label}, with its 95% interval", show=percent),
        rests_on=f"{crops}, with {headline.scored}, labelled by {_reviews(cohort)}.",
        caveats=[*(before_any_figure or _gravest_limitation(cohort)), *of_interval[:1]],
    )


def _finding(protocol: Protocol, headline: _Headline) -> str:
    role = protocol.headline_role
    baseline = protocol.roles[0]
    figure = headline.interval(role)
    result = in_words(figure.estimate, figure.ci)
    where = "On held-out images"
    if protocol.design:
        where = "Over the sampled region" if protocol.design.sample.region else "Over the whole map"
    finding = f"{where}, the {headline.name} is {result} for the model “{role}”."
    if headline.recall_of and figure.estimate is not None:
        finding = f"{where}, the model “{role}” finds {result} of {headline.recall_of}."
    if role == baseline:
        return finding

    change = headline.change(role)
    difference = in_words(change.estimate, change.ci, points, unit="percentage points")
    comparison = f"Its difference from “{baseline}” is {difference}"
    if change.verdict and change.descriptive:
        comparison += ", on too little evidence for a firm claim"
    elif change.verdict:
        comparison += f", {_VERDICTS[change.verdict]}"
    return f"{finding} {comparison}."


def _reviews(cohort: Cohort) -> str:
    kind = "AI" if cohort.protocol.annotation_schema.reviewer_type == "ai" else "human"
    return counted(len(cohort.reviews), f"{kind} review")


def _gravest_limitation(cohort: Cohort) -> list[Note]:
    by_code = {note.code: note for note in limitations(cohort)}
    applying = [by_code[wording.code] for wording in _BY_GRAVITY if wording.code in by_code]
    return applying[:1]
