"""The three jobs: separate → freeze (or confirm), then load → infer → score → resample → draw."""

from jobs.inference import predictions
from jobs.inference.spec import DeviceChoice
from jobs.positive_holdout import submit
from jobs.positive_holdout.freeze.assembling import Frozen, assemble
from jobs.positive_holdout.freeze.cohort import FROZEN, Cohort, read_cohort
from jobs.positive_holdout.freeze.confirming import CONFIRM, crops_to_confirm
from jobs.positive_holdout.freeze.stage import FREEZE_CROP, crops_to_freeze
from jobs.positive_holdout.freeze.study import read_study
from jobs.positive_holdout.protocol.predicting import predict_crops
from jobs.positive_holdout.report.drawing import DRAW
from jobs.positive_holdout.report.page import evaluation_report, freeze_report
from jobs.positive_holdout.scoring.crops import scored_crops, worst_first
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.scoring.intervals import estimands_of
from jobs.positive_holdout.scoring.rates import RATES
from jobs.positive_holdout.scoring.stage import SCORE, crops_to_score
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

    shards = crops_to_score(cohort, predicted)
    scores = run.map(SCORE, shards, per_message=CROPS_A_MESSAGE)
    crops = scored_crops(cohort, shards, scores)

    design, estimands = estimands_of(crops, protocol)
    estimates = resample(run, design, estimands, protocol.bootstrap.settings)

    ranked = worst_first(crops, protocol)
    worst = [crop.shard for crop in ranked[:CROPS_DRAWN]]
    drawn = run.map(DRAW, worst, per_message=CROPS_A_MESSAGE)

    evaluation = Evaluation(cohort, crops, predicted, estimates)
    return evaluation_report(run, evaluation, ranked, drawn, frozen)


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
_EVALUATING = (*predictions.STAGES, SCORE, RESAMPLE, DRAW)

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
