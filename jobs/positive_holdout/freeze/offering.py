"""Opens the user's snapshots, and offers them and the reviews to a freeze as its inputs."""

from collections.abc import Sequence
from pathlib import Path

from jobs.formats.snapshot import MANIFEST, Snapshot
from jobs.positive_holdout.freeze import study
from jobs.positive_holdout.labels.reviews import MAX_REVIEWS, review_file
from jobs.positive_holdout.protocol.schema import Protocol, read_protocol
from jobs.positive_holdout.rulings.reading import RULINGS
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError, Problems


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


def open_protocol(path: Path) -> Protocol:
    """A protocol on the user's disk, outside any run."""
    inputs = LocalInputs()
    inputs.add_file(study.PROTOCOL, path)
    return read_protocol(inputs, study.PROTOCOL)


def offer_study(
    inputs: LocalInputs,
    candidates: Path,
    prior: Path | None,
    excluded: Sequence[Path],
    reviews: Sequence[Path],
    rulings: Path | None = None,
) -> int:
    """Returns the number of references."""
    if len(reviews) > MAX_REVIEWS:
        raise InputError(f"{len(reviews)} reviews are over the limit of {MAX_REVIEWS}.")
    problems = Problems()
    with problems.collect():
        _offer_snapshot(inputs, study.CANDIDATES, candidates)
    if prior:
        with problems.collect():
            _offer_snapshot(inputs, study.PRIOR, prior)

    references = {}
    for folder in excluded:
        with problems.collect():
            references[open_snapshot(folder).fingerprint] = folder
    # They are numbered by fingerprint, so that the order of the flags does not change the run's id.
    for number, fingerprint in enumerate(sorted(references), start=1):
        inputs.add_folder(f"{study.REFERENCES}/{number}", references[fingerprint])

    for index, path in enumerate(reviews):
        with problems.collect():
            inputs.add_file(f"{study.REVIEWS}/{review_file(index)}", path)
    if rulings:
        with problems.collect():
            _offer_rulings(inputs, rulings)
    problems.raise_any()
    return len(references)


def _offer_rulings(inputs: LocalInputs, path: Path) -> None:
    if not path.exists():
        raise InputError(
            f"{path}: no such file. `holdout-jobs rate serve holdout` writes it as an adjudicator rules. "
            "To leave the disputes unscored, take `rulings` out of the command and of jobs.toml."
        )
    inputs.add_file(RULINGS, path)


def _offer_snapshot(inputs: LocalInputs, name: str, folder: Path) -> None:
    open_snapshot(folder)  # which refuses a folder that is no snapshot
    inputs.add_folder(name, folder)
