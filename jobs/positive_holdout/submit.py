"""The options of the three jobs, and the checks that come before anything is stored."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.formats.snapshot import MANIFEST, Record
from jobs.inference.options import DeviceFlag, TrustModelFlag
from jobs.positive_holdout.freeze import study
from jobs.positive_holdout.freeze.cohort import FROZEN, FROZEN_PROTOCOL, FROZEN_RULINGS, read_cohort
from jobs.positive_holdout.freeze.evidence import listing_faults
from jobs.positive_holdout.freeze.offering import offer_study
from jobs.positive_holdout.looks import footprints_of, items_of
from jobs.positive_holdout.options import (
    Candidates,
    Excluded,
    Models,
    Prior,
    ProtocolFile,
    Reviews,
    RulingsFile,
)
from jobs.positive_holdout.protocol.models import take_models
from jobs.positive_holdout.protocol.prior import PRIOR_FREEZE
from jobs.positive_holdout.protocol.saved_files import check_saved_predictions
from jobs.positive_holdout.protocol.schema import read_protocol
from jobs.positive_holdout.rulings.reading import RULINGS
from jobs.positive_holdout.separation.leakage import check_references
from jobs.positive_holdout.spec import EvaluateParameters, FreezeParameters, HoldoutParameters
from jobs.runtime import NamedPath, Submission
from services.errors import InputError, Problems


def freeze(
    submission: Submission,
    candidates: Candidates,
    protocol: ProtocolFile,
    review: Reviews,
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[PRIOR] [OUT]", help="The same as --prior and --out.")
    ] = None,
    exclude: Excluded = None,
    prior: Prior = None,
    rulings: RulingsFile = None,
) -> FreezeParameters:
    """Check the protocol's pins and the holdout's separation, and freeze the reviews into consensus masks."""
    positional_prior, positional_out = _prior_and_out(folders or [])
    prior = _one_of(positional_prior, prior, "--prior")
    submission.out = _one_of(positional_out, submission.out, "--out")

    submission.inputs.add_file(study.PROTOCOL, protocol)
    references = offer_study(submission.inputs, candidates, prior, exclude or [], review, rulings)
    _check_study(submission, references)
    return FreezeParameters(references=references)


def evaluate(
    submission: Submission,
    frozen: Annotated[Path, typer.Argument(metavar="FROZEN", help="What freeze-positive-holdout published.")],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[REFERENCE CANDIDATE] [OUT]", help="The same as --model for those roles, and --out."
        ),
    ] = None,
    model: Models = None,
    device: DeviceFlag = "auto",
    trust_model: TrustModelFlag = False,
) -> EvaluateParameters:
    """Score the pinned models on the eligible crops of a frozen snapshot."""
    positional_models, positional_out = _models_and_out(paths or [])
    submission.out = _one_of(positional_out, submission.out, "--out")

    inputs = submission.inputs
    is_combined_bundle = (frozen / FROZEN / FROZEN_PROTOCOL).exists()
    inputs.add_folder(FROZEN, frozen / FROZEN if is_combined_bundle else frozen)
    cohort = read_cohort(inputs)
    problems = Problems()
    problems.extend(listing_faults(inputs, frozen))
    problems.raise_any()
    take_models(submission, cohort.protocol, positional_models + (model or []), trust_model)
    check_saved_predictions(inputs, cohort.protocol, cohort.eligible)

    reviews = [name for name in inputs.taken if name.startswith(f"{FROZEN}/provenance/review-")]
    _tell_ledger(submission, FROZEN, cohort.eligible, reviews, cohort.report.protocol_sha256)
    return EvaluateParameters(device=device)


def both(
    submission: Submission,
    candidates: Candidates,
    protocol: ProtocolFile,
    review: Reviews,
    model: Models = None,
    exclude: Excluded = None,
    prior: Prior = None,
    device: DeviceFlag = "auto",
    trust_model: TrustModelFlag = False,
    rulings: RulingsFile = None,
) -> HoldoutParameters:
    """Freeze the reviews, score the pinned models on them, and publish one report with intervals."""
    submission.inputs.add_file(study.PROTOCOL, protocol)
    pinned = read_protocol(submission.inputs, study.PROTOCOL)
    problems = Problems()
    with problems.collect():
        references = offer_study(submission.inputs, candidates, prior, exclude or [], review, rulings)
        selected = _check_study(submission, references)
    with problems.collect():
        take_models(submission, pinned, model or [], trust_model)
    problems.raise_any()
    check_saved_predictions(submission.inputs, pinned, selected)
    return HoldoutParameters(references=references, device=device)


def _prior_and_out(folders: list[Path]) -> tuple[Path | None, Path | None]:
    """Reads `[PRIOR] [OUT]`. A lone folder is the prior holdout if it holds one, and otherwise the output."""
    match folders:
        case []:
            return None, None
        case [prior] if (prior / PRIOR_FREEZE).exists():
            return prior, None
        case [out]:
            return None, out
        case [prior, out]:
            return prior, out
    raise InputError(f"{folders[2]}: is one folder too many. Give CANDIDATES [PRIOR] OUT.")


def _models_and_out(paths: list[Path]) -> tuple[list[NamedPath], Path | None]:
    """Reads `[REFERENCE CANDIDATE] [OUT]`."""
    if len(paths) > 3:
        raise InputError(f"{paths[3]}: is one path too many. For more models, use --model ROLE=PATH.")
    models = []
    if len(paths) >= 2:
        models = [NamedPath("reference", paths[0]), NamedPath("candidate", paths[1])]
    out = paths[-1] if len(paths) in (1, 3) else None
    return models, out


def _one_of(by_position: Path | None, by_flag: Path | None, flag: str) -> Path | None:
    """A path may be given both ways, if it is the same."""
    if by_position and by_flag and by_position.resolve() != by_flag.resolve():
        raise InputError(f"{by_position} and {flag} {by_flag} say different things. Leave one out.")
    return by_position or by_flag


def _check_study(submission: Submission, references: int) -> list[Record]:
    """Returns the selected crops."""
    inputs = submission.inputs
    _check_out_is_no_input(submission)
    found = study.read_study(inputs, references)
    check_references(found.identities, found.references, found.buffer_metres)
    _tell_ledger(
        submission, study.CANDIDATES, found.selected, list(found.reviews), inputs.digest(study.PROTOCOL)
    )
    return found.selected


def _check_out_is_no_input(submission: Submission) -> None:
    """A freeze copies `provenance/`, so a bundle written there would change the next run's inputs."""
    out = submission.out
    if out is None:
        return
    for snapshot in (study.CANDIDATES, study.PRIOR):
        if not submission.inputs.has(f"{snapshot}/{MANIFEST}"):
            continue
        evidence = submission.inputs.location(f"{snapshot}/provenance")
        if out.resolve().is_relative_to(evidence.resolve()):
            raise InputError(f"{out}: lies in {evidence}, which is an input. Choose another place.")


def _tell_ledger(
    submission: Submission, snapshot: str, crops: list[Record], reviews: list[str], protocol_sha256: str
) -> None:
    """Says which images and labels the run looks at. `snapshot` and `reviews` are input names."""
    for kind, digests in items_of(crops, submission.inputs, snapshot).items():
        submission.looks_at(kind, digests)
    submission.footprints = footprints_of(crops, submission.inputs, snapshot)
    submission.looks_at("labels", [submission.inputs.digest(name) for name in reviews])
    submission.name_conditions({"protocol": protocol_sha256})
    for name in (RULINGS, f"{FROZEN}/{FROZEN_RULINGS}"):
        if name in submission.inputs.taken:
            submission.name_conditions({"rulings": submission.inputs.digest(name)})
