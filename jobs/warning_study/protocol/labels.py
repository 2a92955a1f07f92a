"""`consensus.csv`: one label a clip."""

from dataclasses import dataclass

import numpy as np

from jobs.runtime import Inputs
from jobs.stats.arrays import Flags, Floats
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.registration import Registration


@dataclass(frozen=True)
class Consensus:
    """A value for each clip of the manifest, in its order. NaN is unsure or unlabelled."""

    warranted: Floats
    event: Floats
    onset: Floats
    censored: Flags
    is_rated: Flags  # it has a label, or a record that is not yet one
    cautions: list[str]


def read_consensus(inputs: Inputs, manifest: Manifest, registration: Registration) -> Consensus:
    table = columns.small_table(inputs, "labels", ["clip_id", "warranted", "event", "onset"])
    columns.require_known_format(table)
    place_of = {clip.clip_id: place for place, clip in enumerate(manifest.clips)}
    ids = table.text("clip_id")
    places = np.array([place_of.get(clip_id, -1) for clip_id in ids], dtype=int)
    values = {
        name: table.flags(name, optional=True).cast(float).to_numpy() for name in ("warranted", "event")
    }
    values["onset"] = table.numbers("onset", optional=True).to_numpy()
    if table.has("censored"):
        values["censored"] = table.flags("censored", optional=True).cast(float).to_numpy()
    if table.has("records"):
        values["records"] = table.numbers("records", optional=True).to_numpy()
    # An empty row says nothing, and may be that of a clip which the Phase 2 reallocation has dropped.
    is_empty = np.isnan([values[name] for name in ("warranted", "event", "onset")]).all(axis=0)
    table.refuse((places < 0) & ~is_empty, "clip_id", f"is not a clip of {manifest.table.where}.")
    table.refuse(~ids.is_first_distinct(), "clip_id", "is listed twice. Remove one row.")
    reach = registration.study.labels.onset_within
    is_far = np.abs(values["onset"] - np.array([clip.t for clip in manifest.clips])[places]) > reach
    table.refuse(is_far, "onset", f"is over {reach:g} s from the clip's t. Give onsets in route seconds.")

    def by_clip(name: str) -> Floats:
        column = np.full(len(manifest.clips), np.nan)
        if name in values:
            column[places[places >= 0]] = values[name][places >= 0]
        return column

    registration.hold_to_hash(columns.recorded(table, "registered_sha256"), "the consensus")
    cautions = []
    if (gates := columns.recorded(table, "quality_gates")) not in (None, "met"):
        cautions.append(f"The raters' quality gates were {gates}. See the consensus report.")
    warranted, event = by_clip("warranted"), by_clip("event")
    is_rated = ~np.isnan(warranted) | ~np.isnan(event) | (by_clip("records") > 0)
    return Consensus(warranted, event, by_clip("onset"), by_clip("censored") == 1, is_rated, cautions)
