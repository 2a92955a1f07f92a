"""The options of the three jobs, and the checks that come before anything is stored."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.formats.snapshot import MANIFEST
from jobs.positive_holdout.freeze import study
from jobs.positive_holdout.freeze.cohort import FROZEN, FROZEN_PROTOCOL, read_cohort
from jobs.positive_holdout.freeze.evidence import listing_faults
from jobs.positive_holdout.freeze.offering import offer_study
from jobs.positive_holdout.options import Candidates, Device, Excluded, Models, Prior, ProtocolFile, Reviews
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.models import take_models
from jobs.positive_holdout.protocol.schema import read_protocol
from jobs.positive_holdout.separation.leakage import check_references
from jobs.positive_holdout.spec import EvaluateParameters, FreezeParameters, HoldoutParameters
from jobs.runtime import NamedPath, Submission
from services.errors import InputError, Problems


def _check_study(submission: Submission, references: int) -> None:
    for name in (study.CANDIDATES, study.PRIOR):
        if submission.out and submission.inputs.has(f"{name}/{MANIFEST}"):
            evidence = submission.inputs.location(f"{name}/provenance")
            if submission.out.resolve().is_relative_to(evidence.resolve()):
                raise InputError(
                    f"{submission.out}: lies in {evidence}, which is an input. Choose another place."
                )
    found = study.read_study(submission.inputs, references)
    check_references(found.identities, found.references, found.buffer_metres)
    submission.looks_at("images", (record.image_sha256 for record in found.selected))
    submission.looks_at("labels", (submission.inputs.digest(name) for name in found.reviews))
    submission.name_conditions({"protocol": submission.inputs.digest(study.PROTOCOL)})


def _one_of(by_position: Path, by_flag: Path | None, flag: str) -> Path:
    if by_flag and by_flag.resolve() != by_position.resolve():
        raise InputError(f"{by_position} and {flag} {by_flag} say different things. Leave one out.")
    return by_position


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
) -> FreezeParameters:
    """Check the protocol's pins and the holdout's separation, and freeze the reviews into consensus masks."""
    rest = list(folders or [])
    if len(rest) > 2:
        raise InputError(f"{rest[2]}: is one folder too many. Give CANDIDATES [PRIOR] OUT.")
    if len(rest) == 2 or (rest and (rest[0] / pins.PRIOR_FREEZE).exists()):
        prior = _one_of(rest.pop(0), prior, "--prior")
    if rest:
        submission.out = _one_of(rest[0], submission.out, "--out")
    submission.inputs.add_file(study.PROTOCOL, protocol)
    references = offer_study(submission.inputs, candidates, prior, exclude or [], review)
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
    device: Device = "auto",
) -> EvaluateParameters:
    """Score the pinned models on the eligible crops of a frozen snapshot."""
    rest = list(paths or [])
    if len(rest) > 3:
        raise InputError(f"{rest[3]}: is one path too many. For more models, use --model ROLE=PATH.")
    if len(rest) % 2:
        submission.out = _one_of(rest.pop(), submission.out, "--out")
    by_position = [
        NamedPath(role, path) for role, path in zip(("reference", "candidate"), rest, strict=False)
    ]
    is_whole_bundle = (frozen / FROZEN / FROZEN_PROTOCOL).exists()
    submission.inputs.add_folder(FROZEN, frozen / FROZEN if is_whole_bundle else frozen)

    cohort, problems = read_cohort(submission.inputs), Problems()
    problems.extend(listing_faults(submission.inputs, frozen))
    problems.raise_any()
    take_models(submission, cohort.protocol, [*by_position, *(model or [])])
    submission.looks_at("images", (record.image_sha256 for record in cohort.eligible))
    reviews = [name for name in submission.inputs.taken if name.startswith(f"{FROZEN}/provenance/review-")]
    submission.looks_at("labels", map(submission.inputs.digest, reviews))
    submission.name_conditions({"protocol": cohort.report.protocol_sha256})
    return EvaluateParameters(device=device)


def both(
    submission: Submission,
    candidates: Candidates,
    protocol: ProtocolFile,
    review: Reviews,
    model: Models = None,
    exclude: Excluded = None,
    prior: Prior = None,
    device: Device = "auto",
) -> HoldoutParameters:
    """Freeze the reviews, score the pinned models on them, and publish one report with intervals."""
    submission.inputs.add_file(study.PROTOCOL, protocol)
    pinned = read_protocol(submission.inputs, study.PROTOCOL)
    problems, references = Problems(), 0
    with problems.collect():
        references = offer_study(submission.inputs, candidates, prior, exclude or [], review)
        _check_study(submission, references)
    with problems.collect():
        take_models(submission, pinned, model or [])
    problems.raise_any()
    return HoldoutParameters(references=references, device=device)
