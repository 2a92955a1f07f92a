"""Checks a protocol against an earlier holdout of the same candidates, whose crops it may not use again."""

from collections.abc import Iterator

from pydantic import BaseModel

from jobs.formats.documents import parse_json
from jobs.formats.snapshot import MANIFEST, MAX_DECLARATION_BYTES, Sha256, Snapshot
from jobs.positive_holdout.protocol.pins import differs, fingerprint_faults, folder_of
from jobs.positive_holdout.protocol.schema import Protocol, Yes
from services.errors import GateError, InputError, JobsError

PRIOR_FREEZE = "provenance/negative-holdout-freeze.json"


class _PriorFreeze(BaseModel):
    ok: Yes
    dataset_fingerprint: Sha256
    candidate_dataset_fingerprint: Sha256
    reviewed_evaluation_ids: list[str] = []


def prior_faults(prior: Snapshot | None, candidates: Snapshot, protocol: Protocol) -> Iterator[JobsError]:
    pinned = protocol.negative_holdout_dataset_fingerprint
    if prior is None:
        if pinned:
            yield InputError(f"The protocol pins the prior holdout {pinned}. Give it with --prior.")
        return
    if pinned is None:
        yield InputError(f"{folder_of(prior)}: the protocol pins no prior holdout.")
        return

    yield from fingerprint_faults(prior, pinned)
    where = prior.where(PRIOR_FREEZE)
    data = prior.read(PRIOR_FREEZE, MAX_DECLARATION_BYTES)
    freeze = parse_json(data, _PriorFreeze, where)
    yield from differs(where, "dataset_fingerprint", freeze.dataset_fingerprint, pinned)
    yield from differs(
        where,
        "candidate_dataset_fingerprint",
        found=freeze.candidate_dataset_fingerprint,
        pinned=protocol.candidate_dataset_fingerprint,
    )
    evaluated = set(freeze.reviewed_evaluation_ids)
    yield from _selection_faults(prior, evaluated, candidates, protocol)


def _selection_faults(
    prior: Snapshot, evaluated: set[str], candidates: Snapshot, protocol: Protocol
) -> Iterator[JobsError]:
    """The selection must be exactly what the prior holdout left unassigned."""
    where = prior.where(MANIFEST)
    selected = protocol.selected_image_sha256
    selected_by_image = {image: crop for crop, image in selected.items()}

    in_only_one = prior.records.keys() ^ candidates.records.keys()
    for crop in sorted(in_only_one):
        yield InputError(f"{where}, sample {crop}: is in only one of the prior holdout and the candidates.")

    for crop, record in prior.records.items():
        place = f"{where}, sample {crop}"
        image = record.image_sha256
        candidate = candidates.records.get(crop)
        if candidate:
            yield from differs(place, "image_sha256", image, candidate.image_sha256, by="the candidate")

        was_left = record.split == "unassigned" and crop not in evaluated
        selected_as = crop if crop in selected else selected_by_image.get(image)
        if was_left and crop not in selected:
            yield InputError(f"{place}: was left unassigned, so the protocol must select it.")
        if selected_as and not was_left:
            yield GateError(
                f"{place}: the prior holdout used it already, so {selected_as} cannot be selected."
            )
