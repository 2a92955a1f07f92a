"""The options of the three jobs, and the checks that come before anything is stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from jobs.formats.documents import nearest
from jobs.formats.snapshot import MANIFEST, Snapshot
from jobs.inference.pretrained import weights_file
from jobs.inference.spec import DeviceChoice
from jobs.positive_holdout import pins, study
from jobs.positive_holdout.frozen import FROZEN, FROZEN_PROTOCOL, read_cohort
from jobs.positive_holdout.frozen_evidence import listing_faults
from jobs.positive_holdout.protocol import Protocol, read_protocol
from jobs.positive_holdout.reviews import MAX_REVIEWS, review_file
from jobs.positive_holdout.separation import check_references
from jobs.positive_holdout.spec import EvaluateParameters, FreezeParameters, HoldoutParameters
from jobs.runtime import NamedPath, Submission
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError, Problems

Candidates = Annotated[Path, typer.Argument(metavar="CANDIDATES", help="The snapshot of acquired crops.")]
ProtocolFile = Annotated[Path, typer.Option(metavar="FILE", help="The registered protocol.")]
Reviews = Annotated[
    list[Path], typer.Option(metavar="FILE", help="A blind review. Give one for each reviewer.")
]
Excluded = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", help="A snapshot to stay apart from, such as the training set."),
]
Prior = Annotated[Path | None, typer.Option(metavar="DIR", help="An earlier holdout of the same candidates.")]
Models = Annotated[
    list[NamedPath] | None,
    typer.Option(metavar="ROLE=PATH", parser=NamedPath.parse, help="A model. Give each that is pinned."),
]
Device = Annotated[DeviceChoice, typer.Option(help="Where inference runs.")]


def open_snapshot(folder: Path) -> Snapshot:
    """A snapshot on the user's disk, outside any run."""
    inputs = LocalInputs()
    inputs.add_folder("snapshot", folder)
    if not inputs.has(f"snapshot/{MANIFEST}"):
        raise InputError(
            f"{folder}: is not a dataset snapshot, because it has no {MANIFEST}. "
            "`holdout-jobs import images` makes one from a folder of images."
        )
    return Snapshot(inputs, "snapshot")


def offer_study(
    inputs: LocalInputs,
    candidates: Path,
    prior: Path | None,
    excluded: Sequence[Path],
    reviews: Sequence[Path],
) -> int:
    """Returns the number of references. They are ordered by fingerprint, so the flags' order is no matter."""
    if len(reviews) > MAX_REVIEWS:
        raise InputError(f"{len(reviews)} reviews are over the limit of {MAX_REVIEWS}.")
    problems, references = Problems(), {}
    for name, folder in ((study.CANDIDATES, candidates), (study.PRIOR, prior)):
        with problems.collect():
            if folder and open_snapshot(folder):
                inputs.add_folder(name, folder)
    for folder in excluded:
        with problems.collect():
            references[open_snapshot(folder).fingerprint] = folder
    for index, fingerprint in enumerate(sorted(references), start=1):
        inputs.add_folder(f"{study.REFERENCES}/{index}", references[fingerprint])
    for index, path in enumerate(reviews):
        with problems.collect():
            inputs.add_file(f"{study.REVIEWS}/{review_file(index)}", path)
    problems.raise_any()
    return len(references)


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
    submission.under({"protocol": submission.inputs.digest(study.PROTOCOL)})


def model_conditions(protocol: Protocol) -> dict[str, str]:
    """For the ledger, which compares a run with its registration."""
    models = {f"model {role}": digest for role, digest in protocol.checkpoint_sha256.items()}
    return {**models, "threshold": str(protocol.threshold)}


def _check_models(submission: Submission, protocol: Protocol, models: Sequence[NamedPath]) -> None:
    inputs, problems = submission.inputs, Problems()
    for index, model in enumerate(models):
        with problems.collect():
            if model.name not in protocol.roles:
                hint = nearest(model.name, protocol.roles) or f" It pins: {', '.join(protocol.roles)}."
                raise InputError(f"--model {model.name}: the protocol pins no such role.{hint}")
            if model.name in [each.name for each in models[:index]]:
                raise InputError(f"--model {model.name}: is given twice.")
            if model.name in protocol.declared_roles:
                inputs.add_folder(pins.checkpoint_name(model.name), model.path)
            else:
                pins.offer_checkpoint(inputs, model.name, weights_file(model.path))
    problems.raise_any()
    pins.check_checkpoints(inputs, protocol)
    submission.under(model_conditions(protocol))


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
    _check_models(submission, cohort.protocol, [*by_position, *(model or [])])
    submission.looks_at("images", (record.image_sha256 for record in cohort.eligible))
    reviews = [name for name in submission.inputs.taken if name.startswith(f"{FROZEN}/provenance/review-")]
    submission.looks_at("labels", map(submission.inputs.digest, reviews))
    submission.under({"protocol": cohort.report.protocol_sha256})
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
        _check_models(submission, pinned, model or [])
    problems.raise_any()
    return HoldoutParameters(references=references, device=device)
