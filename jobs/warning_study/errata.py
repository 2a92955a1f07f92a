"""Tells whether a run's ratings meet a fault of release 0.1.0. The verifier's errata name these functions."""

from collections import defaultdict

from jobs.runtime import Run
from jobs.warning_study.consensus.ratings import Ratings, read_log
from jobs.warning_study.consensus.vocabulary import Meaning, faults_of
from jobs.warning_study.protocol.label_settings import ONSET_ANSWERS
from jobs.warning_study.protocol.manifest import read_manifest
from jobs.warning_study.protocol.order import OutOfOrderError
from jobs.warning_study.protocol.records import Record, plain, read_records
from jobs.warning_study.protocol.registration import Registration, read_study
from jobs.warning_study.protocol.state_settings import UNKNOWN
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.state.answers import UnreadableAnswerError, as_typed, read_answer
from jobs.warning_study.state.ratings import read_ratings as read_state_ratings
from services.errors import Problems


def _ratings(run: Run) -> Ratings:
    registration = Registration.read(run.inputs, needs_systems=False)
    return read_log(run.inputs, read_manifest(run.inputs), registration)


def has_none_or_unsure_as_event(run: Run) -> bool:
    for rating in _ratings(run).of_events:
        if any(faults_of(rating.record, rating.settings)):
            return True
        for answer, meaning in rating.meanings.items():
            if answer != "none" and meaning != Meaning.EVENT:
                return True
    return False


def has_other_spellings(run: Run) -> bool:
    ratings = _ratings(run)
    events = [rating for rating in ratings.of_events if rating.is_event]
    as_typed_types = {rating.record.event_type for rating in events}
    as_read_types = {rating.event_types for rating in events}
    if len(as_read_types) < len(as_typed_types):
        return True

    for rating in ratings.of_prefixes:
        if any(faults_of(rating.record, rating.settings)):
            return True
        is_exact = all(getattr(rating.record, field) in needed for field, needed in ONSET_ANSWERS.items())
        if rating.stated_onset is not None and not is_exact:
            return True
    return False


def has_late_onsets(run: Run) -> bool:
    return any(rating.is_late for rating in _ratings(run).current)


def has_prefix_replaced_after_outcome(run: Run) -> bool:
    return bool(_ratings(run).set_aside)


def has_several_outcome_raters(run: Run) -> bool:
    clips = _ratings(run).clips
    return any(rated.of_task("event") and len(rated.of_task("outcome")) > 1 for rated in clips)


def has_ratings_out_of_order(run: Run) -> bool:
    try:
        if run.inputs.has("state_manifest"):
            manifest = read_manifest(run.inputs, "state_manifest", of_state=True)
            read_state_ratings(run.inputs, manifest, Registration.read(run.inputs, needs_systems=False))
        else:
            _ratings(run).order.check("ratings")
    except OutOfOrderError:
        return True
    return False


def has_state_answers_read_as_no(run: Run) -> bool:
    study = read_study(run.inputs)
    manifest = read_manifest(run.inputs, "state_manifest", of_state=True)
    values = defaultdict(list)
    for _, record in read_records(run.inputs, Record, manifest, Problems()):
        for field, value in (record.model_extra or {}).items():
            values[field].append(value)
    return any(_is_read_otherwise(values[field], field, study) for field in study.state.needed_fields())


def _is_read_otherwise(values: list[object], field: str, study: Study) -> bool:
    """Release 0.1.0 compared an answer letter for letter, in lower case."""
    readings = {}
    for value in values:
        try:
            now = read_answer(as_typed(value) or "", field, study)
        except UnreadableAnswerError:
            return True
        before = str(plain(value)).casefold()
        readings[before] = now

    deciding = [UNKNOWN, *study.state.yes_answers(field)]
    has_changed = any(now != before and now in deciding for before, now in readings.items())
    has_merged = len(set(readings.values())) < len(readings)
    return has_changed or has_merged
