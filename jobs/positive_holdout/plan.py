"""The three jobs: separate → freeze (or confirm), then load → infer → score → resample → disputes → draw."""

from collections.abc import Sequence

from jobs.inference import predictions
from jobs.inference.predictions import Predictions
from jobs.inference.spec import DeviceChoice
from jobs.positive_holdout import submit
from jobs.positive_holdout.design.plan import for_the_map, map_figures
from jobs.positive_holdout.design.report import with_design
from jobs.positive_holdout.disputes.figures import disputes_of
from jobs.positive_holdout.disputes.stage import DISPUTES, Disputed, crops_to_dispute
from jobs.positive_holdout.failures.crops import CountedCrop
from jobs.positive_holdout.failures.plan import with_failures
from jobs.positive_holdout.failures.tally import TALLY
from jobs.positive_holdout.freeze.assembling import Frozen, assemble
from jobs.positive_holdout.freeze.cohort import FROZEN, Cohort, read_cohort
from jobs.positive_holdout.freeze.confirming import CONFIRM, crops_to_confirm
from jobs.positive_holdout.freeze.stage import FREEZE_CROP, crops_to_freeze
from jobs.positive_holdout.freeze.study import read_study
from jobs.positive_holdout.objects.plan import with_objects
from jobs.positive_holdout.objects.stage import MATCH_OBJECTS
from jobs.positive_holdout.protocol.predicting import predict_crops
from jobs.positive_holdout.report.class_page import class_report
from jobs.positive_holdout.report.drawing import DRAW
from jobs.positive_holdout.report.page import evaluation_report, freeze_report
from jobs.positive_holdout.scoring.class_crops import class_crops, most_wrong_first
from jobs.positive_holdout.scoring.class_evaluation import ClassEvaluation, summed_matrices
from jobs.positive_holdout.scoring.class_intervals import class_estimands
from jobs.positive_holdout.scoring.class_stage import SCORE_CLASSES
from jobs.positive_holdout.scoring.crops import scored_crops, summed_pixels, worst_first
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.scoring.intervals import estimands_of
from jobs.positive_holdout.scoring.rates import RATES
from jobs.positive_holdout.scoring.stage import SCORE, PredictedCrop, crops_to_score
from jobs.positive_holdout.separation.stage import SEPARATE, references_of
from jobs.positive_holdout.spec import EvaluateParameters, FreezeParameters, HoldoutParameters
from jobs.resampling import RESAMPLE, resample
from jobs.runtime import Job, Report, Run

CROPS_A_MESSAGE = 64
CROPS_DRAWN = 200


def _freeze(run: Run, references: int, prefix: str) -> Frozen:
    study = read_study(run.inputs, references)
    separations = run.map(SEPARATE, references_of(run, study))
    crops = run.map(FREEZE_CROP, crops_to_freeze(study), per_message=CROPS_A_MESSAGE)
    return assemble(run, study, crops, separations, prefix)


def _evaluate(run: Run, cohort: Cohort, device: DeviceChoice, frozen: Frozen | None = None) -> Report:
    protocol = cohort.protocol
    predicted = predict_crops(run, protocol, cohort.eligible, FROZEN, device)
    if protocol.classes:
        return _evaluate_classes(run, cohort, predicted, frozen)

    shards = crops_to_score(cohort, predicted)
    scores = run.map(SCORE, shards, per_message=CROPS_A_MESSAGE)
    crops = scored_crops(cohort, shards, scores)

    design, estimands = estimands_of(crops, protocol)
    estimates = {} if protocol.design else resample(run, design, estimands, protocol.bootstrap.settings)

    disputed = _count_disputes(run, cohort, shards)

    ranked = worst_first(crops, protocol)
    worst = [crop.shard for crop in ranked[:CROPS_DRAWN]]
    drawn = run.map(DRAW, worst, per_message=CROPS_A_MESSAGE)

    pixels = {role: [summed_pixels(crops, role)] for role in protocol.roles}
    disputes = disputes_of(cohort, disputed, pixels)
    evaluation = Evaluation(cohort, crops, predicted, estimates, disputes)
    counted = [CountedCrop.of_target(crop) for crop in crops]
    of_map = map_figures(protocol, counted)
    evaluation = for_the_map(evaluation, of_map, disputed)
    report = evaluation_report(run, evaluation, ranked, drawn, frozen)
    report = with_design(report, protocol, of_map)
    report = with_objects(report, run, cohort, predicted)
    return with_failures(report, run, counted, predicted, protocol)


def _evaluate_classes(run: Run, cohort: Cohort, predicted: Predictions, frozen: Frozen | None) -> Report:
    protocol = cohort.protocol
    shards = crops_to_score(cohort, predicted)
    scores = run.map(SCORE_CLASSES, shards, per_message=CROPS_A_MESSAGE)
    crops = class_crops(cohort, shards, scores)

    design, estimands = class_estimands(crops, protocol)
    estimates = {} if protocol.design else resample(run, design, estimands, protocol.bootstrap.settings)

    disputed = _count_disputes(run, cohort, shards)

    ranked = most_wrong_first(crops, protocol)
    worst = [crop.shard for crop in ranked[:CROPS_DRAWN]]
    drawn = run.map(DRAW, worst, per_message=CROPS_A_MESSAGE)

    matrices = summed_matrices(crops, protocol)
    pixels = {role: list(matrix.by_class().values()) for role, matrix in matrices.items()}
    disputes = disputes_of(cohort, disputed, pixels)
    evaluation = ClassEvaluation(cohort, crops, matrices, predicted, estimates, disputes)
    counted = [CountedCrop.of_classes(crop) for crop in crops]
    of_map = map_figures(protocol, counted)
    evaluation = for_the_map(evaluation, of_map, disputed)
    report = class_report(run, evaluation, ranked, drawn, frozen)
    report = with_design(report, protocol, of_map)
    report = with_objects(report, run, cohort, predicted)
    return with_failures(report, run, counted, predicted, protocol)


def _count_disputes(run: Run, cohort: Cohort, crops: Sequence[PredictedCrop]) -> list[Disputed]:
    if len(cohort.reviews) == 1:
        return []
    return run.map(DISPUTES, crops_to_dispute(cohort, crops), per_message=CROPS_A_MESSAGE)


def plan_freeze(parameters: FreezeParameters, run: Run) -> Report:
    frozen = _freeze(run, parameters.references, prefix="")
    return freeze_report(frozen)


def plan_evaluation(parameters: EvaluateParameters, run: Run) -> Report:
    cohort = read_cohort(run.inputs)
    run.map(CONFIRM, crops_to_confirm(cohort), per_message=CROPS_A_MESSAGE)
    return _evaluate(run, cohort, parameters.device)


def plan_both(parameters: HoldoutParameters, run: Run) -> Report:
    frozen = _freeze(run, parameters.references, prefix=f"{FROZEN}/")
    return _evaluate(run, frozen.cohort, parameters.device, frozen)


_FREEZING = (SEPARATE, FREEZE_CROP)
_EVALUATING = (*predictions.STAGES, SCORE, SCORE_CLASSES, RESAMPLE, DISPUTES, MATCH_OBJECTS, DRAW, TALLY)

# A new rate raises the method version of the jobs that score, with no change here.
_SCORING_VERSION = max(2, *(rate.added_in for rate in RATES))

FREEZE = Job(
    name="freeze-positive-holdout",
    version=2,
    parameters=FreezeParameters,
    submit=submit.freeze,
    plan=plan_freeze,
    stages=_FREEZING,
)
EVALUATE = Job(
    name="evaluate-positive-holdout",
    version=_SCORING_VERSION,
    parameters=EvaluateParameters,
    submit=submit.evaluate,
    plan=plan_evaluation,
    stages=(CONFIRM, *_EVALUATING),
)
POSITIVE_HOLDOUT = Job(
    name="positive-holdout",
    version=_SCORING_VERSION,
    parameters=HoldoutParameters,
    submit=submit.both,
    plan=plan_both,
    stages=(*_FREEZING, *_EVALUATING),
)
