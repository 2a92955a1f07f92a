"""The three jobs: separate → freeze (or confirm), then load → infer → score → resample → draw."""

from jobs.inference import predictions
from jobs.inference.spec import DeviceChoice
from jobs.positive_holdout import submit
from jobs.positive_holdout.freeze.assembling import Frozen, assemble
from jobs.positive_holdout.freeze.cohort import FROZEN, Cohort, read_cohort
from jobs.positive_holdout.freeze.study import read_study
from jobs.positive_holdout.labels.stages import CONFIRM, FREEZE_CROP
from jobs.positive_holdout.protocol.predicting import predict_crops
from jobs.positive_holdout.report.page import evaluation_report, freeze_report
from jobs.positive_holdout.scoring.evaluation import Evaluation, estimands, scored_crops, worst_first
from jobs.positive_holdout.shard_arguments import (
    crops_to_confirm,
    crops_to_freeze,
    crops_to_score,
    references_of,
)
from jobs.positive_holdout.shards import DRAW, SCORE, SEPARATE
from jobs.positive_holdout.spec import EvaluateParameters, FreezeParameters, HoldoutParameters
from jobs.resampling import RESAMPLE, resample
from jobs.runtime import Job, Report, Run

CROPS_A_MESSAGE = 64
CROPS_DRAWN = 200


def _freeze(run: Run, references: int) -> Frozen:
    study = read_study(run.inputs, references)
    separations = run.map(SEPARATE, references_of(run, study))
    crops = run.map(FREEZE_CROP, crops_to_freeze(study), per_message=CROPS_A_MESSAGE)
    return assemble(run, study, crops, separations)


def _evaluate(run: Run, cohort: Cohort, device: DeviceChoice, frozen: Frozen | None = None) -> Report:
    protocol = cohort.protocol
    predicted = predict_crops(run, protocol, cohort.eligible, FROZEN, device)

    shards = crops_to_score(cohort, predicted)
    crops = scored_crops(cohort, shards, run.map(SCORE, shards, per_message=CROPS_A_MESSAGE))
    estimates = resample(run, *estimands(cohort, crops), protocol.bootstrap.settings)

    ranked = worst_first(crops, protocol)
    drawn = run.map(DRAW, [crop.shard for crop in ranked[:CROPS_DRAWN]], per_message=CROPS_A_MESSAGE)
    evaluation = Evaluation(cohort, crops, predicted, estimates)
    return evaluation_report(evaluation, ranked, drawn, run.blobs, frozen)


def plan_freeze(parameters: FreezeParameters, run: Run) -> Report:
    return freeze_report(_freeze(run, parameters.references))


def plan_evaluation(parameters: EvaluateParameters, run: Run) -> Report:
    cohort = read_cohort(run.inputs)
    run.map(CONFIRM, crops_to_confirm(cohort), per_message=CROPS_A_MESSAGE)
    return _evaluate(run, cohort, parameters.device)


def plan_both(parameters: HoldoutParameters, run: Run) -> Report:
    frozen = _freeze(run, parameters.references)
    return _evaluate(run, frozen.cohort, parameters.device, frozen)


_FREEZING = (SEPARATE, FREEZE_CROP)
_EVALUATING = (*predictions.STAGES, SCORE, RESAMPLE, DRAW)

FREEZE = Job("freeze-positive-holdout", 1, FreezeParameters, submit.freeze, plan_freeze, _FREEZING)
EVALUATE = Job(
    "evaluate-positive-holdout",
    1,
    EvaluateParameters,
    submit.evaluate,
    plan_evaluation,
    (CONFIRM, *_EVALUATING),
)
POSITIVE_HOLDOUT = Job(
    "positive-holdout", 1, HoldoutParameters, submit.both, plan_both, (*_FREEZING, *_EVALUATING)
)
