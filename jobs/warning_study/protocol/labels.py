"""Reads `consensus.csv`, which gives each clip one label, and joins it to the manifest."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from jobs.formats.tables import Table, doubts
from jobs.notes import Note
from jobs.runtime import Inputs
from jobs.stats.arrays import Flags, Floats, Integers
from jobs.warning_study.protocol import columns, wordings, words
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.registration import Registration

_NOT_IN_MANIFEST = -1


@dataclass(frozen=True)
class Consensus:
    """A value for each clip of the manifest, in its order. NaN is unsure or unlabelled."""

    warranted: Floats
    event: Floats
    onset: Floats
    censored: Flags
    is_rated: Flags  # it has a label, or a record that is not yet one
    cautions: list[Note]


def read_consensus(inputs: Inputs, manifest: Manifest, registration: Registration) -> Consensus:
    table = columns.small_table(inputs, "labels", ["clip_id", "warranted", "event", "onset"])
    columns.require_known_format(table)
    warranted = _flags(table, "warranted")
    event = _flags(table, "event")
    onset = _numbers(table, "onset")
    censored = _flags(table, "censored")
    records = _numbers(table, "records")

    is_empty = np.isnan(warranted) & np.isnan(event) & np.isnan(onset)
    places = _places_in_manifest(table, manifest, is_empty)
    _refuse_far_onsets(table, onset, manifest, places, registration)

    registered = columns.stamped_value(table, "registered_sha256")
    registration.check_hash(registered, source="consensus")
    cautions = [*doubts.of_sheet(manifest.table), *doubts.of_sheet(table)]
    gates = columns.stamped_value(table, "quality_gates")
    if gates not in (None, "met"):
        cautions.append(wordings.RATERS_GATES(status=gates))

    cautions += _doubtful_events(table, event, registration)

    is_known = places != _NOT_IN_MANIFEST

    def by_clip(values: Floats) -> Floats:
        column = np.full(len(manifest.clips), np.nan)
        column[places[is_known]] = values[is_known]
        return column

    cautions += _late_onsets(manifest, by_clip(event), by_clip(onset), registration)
    has_label = ~np.isnan(by_clip(warranted)) | ~np.isnan(by_clip(event))
    return Consensus(
        warranted=by_clip(warranted),
        event=by_clip(event),
        onset=by_clip(onset),
        censored=by_clip(censored) == 1,
        is_rated=has_label | (by_clip(records) > 0),
        cautions=cautions,
    )


def doubtful_types(answers: Iterable[str | None]) -> list[Note]:
    """Names the words that made an event though nobody declared them or gave an onset. One answer a clip."""
    counts = Counter(answer for answer in answers if answer)
    types = []
    for answer, clips in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        types.append(wordings.CLIPS_OF_TYPE(text=answer, clips=clips))
    return [wordings.DOUBTFUL_TYPES(clips=counts.total(), types=types)] if types else []


def _doubtful_events(table: Table, event: Floats, registration: Registration) -> list[Note]:
    """`consensus` passes its caution on in a column. Declaring a word since then settles it."""
    if not table.has("doubtful_type"):
        return []
    declared = registration.study.labels.fields.event_type
    answers = compress(table.text("doubtful_type", optional=True), event == 1)
    return doubtful_types(answer for answer in answers if answer and not words.is_one_of(answer, declared))


def _flags(table: Table, name: str) -> Floats:
    """1, 0, or NaN where the cell or the whole column is missing."""
    if not table.has(name):
        return np.full(len(table), np.nan)
    flags = table.flags(name, optional=True)
    return flags.cast(float).to_numpy()


def _numbers(table: Table, name: str) -> Floats:
    if not table.has(name):
        return np.full(len(table), np.nan)
    return table.numbers(name, optional=True).to_numpy()


def _places_in_manifest(table: Table, manifest: Manifest, is_empty: Flags) -> Integers:
    place_of = {clip.clip_id: place for place, clip in enumerate(manifest.clips)}
    ids = table.text("clip_id")
    places = np.array([place_of.get(clip_id, _NOT_IN_MANIFEST) for clip_id in ids], dtype=int)

    # An empty row says nothing, and may be that of a clip which the Phase 2 reallocation has dropped.
    is_stranger = (places == _NOT_IN_MANIFEST) & ~is_empty
    table.refuse(is_stranger, "clip_id", f"is not a clip of {manifest.table.where}.")
    table.refuse(~ids.is_first_distinct(), "clip_id", "is listed twice. Remove one row.")
    return places


def _refuse_far_onsets(
    table: Table, onset: Floats, manifest: Manifest, places: Integers, registration: Registration
) -> None:
    reach = registration.study.labels.onset_within
    anchors = np.array([clip.t for clip in manifest.clips])
    is_far = np.abs(onset - anchors[places]) > reach
    complaint = f"is over {reach:g} s from the clip's t. Give onsets in route seconds."
    table.refuse(is_far, "onset", complaint)


def _late_onsets(manifest: Manifest, event: Floats, onset: Floats, registration: Registration) -> list[Note]:
    """`consensus` writes no such label, but an earlier release or another tool may have."""
    seconds = registration.study.labels.clip_after
    anchors = np.array([clip.t for clip in manifest.clips])
    is_late = (event == 1) & (np.round(onset - anchors, 3) > seconds)
    late = [clip.clip_id for clip in compress(manifest.clips, is_late)]
    return [wordings.LATE_LABELS(clips=late, seconds=seconds)] if late else []
