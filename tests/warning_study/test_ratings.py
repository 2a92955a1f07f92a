"""Ratings as people type them. None may give a wrong label in silence."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from jobs.warning_study.consensus.vocabulary import Meaning, meaning_of
from jobs.warning_study.protocol import words
from jobs.warning_study.protocol.label_settings import Labels
from services.errors import InputError
from tests.warning_study.records import agreement_of, cautions_of, event, label_of, outcome, prefix, run


def listed(text):
    return [answer.strip() for answer in text.split("|")]


NONE = listed(
    """
    0_no_event | 1. no event | sin evento | pas d'événement | kein vorfall | 无事件 | 없음 |
    no crash | no events occured | nothing of interest | false alarm | false trigger | WNL |
    none | nothing | none. | no | no event | no_event | no-events | non-event | not an event |
    nothing happened | nothing much | nothing to report | nothing of note | none observed |
    no hazard seen | (none) | nil | false | normal driving | all clear | ok | i didn't see anything |
    normal_behavior | looks fine | no_anomaly | did not happen | keine | なし
    """
)
UNSURE = listed(
    """
    99 = unknown | 3 not sure | nicht erkennbar | equivocal | uninterpretable | non-diagnostic |
    too dark to see | clip too short to tell | too blurry | video did not load | won't play |
    unlabeled | needs_review | can't assess | insufficient information | not_evaluable |
    [] | -- select -- | don't remember | pas sûr |
    unsure | not sure | not_sure | i'm not really sure | unknown | unclear | uncertain | can't tell |
    can’t tell | cannot say | don't know | i do not know | hard to tell | no idea | idk | ? | ?? | n/a |
    na | - | null | skip | not visible | weiß nicht | brake? | maybe swerve | probably nothing |
    swerve (not sure) | unsure if braking | not sure what happened
    """
)
AMBIGUOUS = listed(
    """
    choose an option | -- please select a type -- | (blank) | [object object] |
    brak | ingen | no reaction | kind of unsure | see notes | artifact | refused |
    0 | -9 | noen | nothign | unsrue | unkown | missing | event unclear | nothing but a cyclist |
    no event, parked | no_safety_event | no_critical_event | baseline | invalid | unclassified
    """
)
EVENTS = listed(
    """
    too close | too fast | too close to stop | driver too slow to see cyclist | shifted load |
    1_brake | 2 near miss | pick up phone | empty lane |
    brake | hard_brake | other | hazard | event | clear hazard | cone | noise | nodding | near miss |
    unsafe | no_turn | no_response | unknown_object | negative g | 1 | a | 急刹车
    """
)


def meaning(answer):
    return meaning_of(answer.casefold(), Labels())


def test_each_way_of_saying_none_or_unsure_is_known_and_no_event_is_taken_for_one():
    assert [answer for answer in NONE if meaning(answer) != Meaning.NONE] == []
    assert [answer for answer in UNSURE if meaning(answer) != Meaning.UNSURE] == []
    assert [answer for answer in EVENTS if meaning(answer) != Meaning.EVENT] == []
    assert [answer for answer in EVENTS if words.may_say_none(answer)] == []
    assert [answer for answer in AMBIGUOUS if not words.may_say_none(answer)] == []


@given(st.sampled_from(NONE + UNSURE), st.sampled_from(["_", "-", "  "]), st.sampled_from(["", ".", "!"]))
def test_no_separator_or_stop_turns_such_an_answer_into_an_event(answer, separator, stop):
    assert meaning(answer.replace(" ", separator) + stop) != Meaning.EVENT


def test_nothing_is_no_event_and_agrees_with_none(folder):
    done = run(folder, [event("R3", "Nothing", 104), event("R4", "none")])
    assert label_of(done) == ("", "0", "")
    assert done.rows("consensus.csv")[0]["event_status"] == "agreed"


@pytest.mark.parametrize("answer", ["not sure", ["brake", "unsure"]])
def test_an_unsure_event_rating_waits_for_an_adjudicator_and_is_counted(folder, answer):
    records = [event("R3", answer, 101), outcome("R1", "none")]
    done = run(folder, records)
    assert label_of(done) == ("", "", "")
    assert [row["reason"] for row in done.rows("needs-adjudication.csv")] == ["unsure"]
    assert done.json()["unsure_event_records"] == 1
    assert cautions_of(done)["rating-unsure-events"] == {"lines": ["1"]}
    assert agreement_of(done)["outcome_event_agreement"] == (None, 0)

    assert label_of(run(folder, [*records, event("ADJ", "brake", 102)])) == ("", "1", "102.0")
    assert label_of(run(folder, [*records, event("ADJ", "can't tell", 102)])) == ("", "", "")


def test_a_word_that_may_mean_none_is_refused_until_it_is_corrected_or_declared(folder):
    with pytest.raises(InputError, match=r"line 1, event_type: '0' may mean none"):
        run(folder, [event("R3", "0", 101)])
    assert label_of(run(folder, [event("R3", "0", 101), event("R3", "none")])) == ("", "0", "")
    folder.study("", '[labels.fields]\nevent_type = ["0", "1"]\nmeans_none = []\n')
    assert label_of(run(folder, [event("R3", "0", 101)])) == ("", "1", "101.0")


@pytest.mark.parametrize("word", ["NAD", "sinus rhythm", "artifact", "undisturbed", "cloudy"])
def test_a_fields_own_word_for_none_is_no_event_even_with_an_onset(folder, word):
    with pytest.raises(InputError, match="may mean none"):
        run(folder, [event("R3", word, 101)])
    folder.study("", f'[labels.fields]\nmeans_none = ["{word.lower()}"]\n')
    assert label_of(run(folder, [event("R3", word, 101)])) == ("", "0", "")


def test_nothing_beside_an_event_is_refused(folder):
    with pytest.raises(InputError, match="line 1, event_type: lists 'nothing' beside an event"):
        run(folder, [event("R3", ["brake", "nothing"], 101)])


def test_a_negated_type_is_an_event_with_a_caution_until_it_is_declared(folder):
    done = run(folder, [event("R3", "no_response", 101)])
    assert label_of(done) == ("", "1", "101.0") and "rating-negated-types" in cautions_of(done)
    folder.study("", '[labels.fields]\nevent_type = ["no response"]\n')
    assert "rating-negated-types" not in cautions_of(folder.run("consensus"))


def test_the_final_report_names_an_undeclared_event_with_no_onset(study):
    clip = study.read("manifest.csv")[0]["clip_id"]
    (study / "consensus.csv").write_bytes(
        run(study.shrink(), [event("R3", "hard brake", None, clip)]).report.files["consensus.csv"]
    )
    assert "'hard brake' (1)." in " ".join(study.run("warning-study").json()["cautions"])


def test_a_declared_vocabulary_refuses_other_words_and_never_makes_unsure_an_event(folder):
    folder.study(
        "", '[labels.fields]\nevent_type = ["Hard_brake", "unsure"]\ncompatibility = ["sustained"]\n'
    )
    with pytest.raises(InputError, match=r"line 1, event_type: 'hard_break' .* Did you mean 'hard_brake'"):
        run(folder, [event("R3", "hard_break", 101)])
    with pytest.raises(InputError, match="line 1, compatibility: 'never' is not one of sustained"):
        run(folder, [prefix("R1", "D", compatibility="never")])
    answers = ["hard brake", "unsure", "nothing"]
    done = run(folder, [event("R3", answer, 101, f"c{clip}") for clip, answer in enumerate(answers)])
    assert [label_of(done, clip)[1] for clip in range(3)] == ["1", "", "0"]


def test_a_study_names_its_own_words_for_none_and_unsure(folder):
    folder.study("", '[labels]\nnone_words = ["Lane keeping"]\nunsure_words = ["glare"]\n')
    done = run(folder, [event("R3", "lane_keeping", 101), event("R3", "glare", 101, "c1")])
    assert (label_of(done, 0), label_of(done, 1)) == (("", "0", ""), ("", "", ""))


def test_a_separator_makes_no_other_answer(folder):
    records = [event("R3", "hard brake", 101), event("R4", "Hard-Brake", 102)]
    assert label_of(run(folder, records)) == ("", "1", "101.5")
    records = [event("R3", "brake, swerve", 101), event("R4", ["swerve", "brake"], 102)]
    assert label_of(run(folder, records)) == ("", "1", "101.5")
    records = [prefix("R1", "A", start=96, concern_persists="on-going"), prefix("R2", "A", start=98)]
    assert label_of(run(folder, records)) == ("1", "", "97.0")


@pytest.mark.parametrize(
    "slip",
    [
        {"compatibility": "sustaned"},
        {"compatibility": "brief"},
        {"concern_persists": "yes"},
        {"concern_persists": "still ongoing"},
    ],
)
def test_a_slip_that_would_lose_an_onset_is_refused_until_it_is_corrected(folder, slip):
    records = [prefix("R1", "A", start=96, **slip), prefix("R2", "A", start=98)]
    with pytest.raises(InputError, match=r"line 1, co\w+: .* so the onset would be lost"):
        run(folder, records)
    assert label_of(run(folder, [*records, prefix("R1", "A", start=96)])) == ("1", "", "97.0")


def test_an_onset_at_the_clips_end_counts_and_one_after_it_is_left_unlabelled(folder):
    assert label_of(run(folder, [event("R3", "brake", 110)])) == ("", "1", "110.0")
    late = event("R3", "brake", 110.001)
    done = run(folder, [late, outcome("R1", "brake", 109.9)])
    assert label_of(done) == ("", "", "")
    assert [row["reason"] for row in done.rows("needs-adjudication.csv")] == ["onset after the clip's end"]
    assert done.json()["late_onset_records"] == 1
    assert cautions_of(done)["rating-late-events"] == {"lines": ["1"], "seconds": 10}
    assert agreement_of(done)["event_onset_median_gap"] == (None, 0)

    assert label_of(run(folder, [late, event("R4", "brake", 109.9)])) == ("", "", "")
    assert label_of(run(folder, [late, event("ADJ", "brake", 115)])) == ("", "", "")
    assert label_of(run(folder, [late, event("ADJ", "none")])) == ("", "0", "")
    folder.study("", "[labels]\nclip_after = 20\n")
    assert label_of(run(folder, [late])) == ("", "1", "110.001")


def test_a_prefix_onset_after_the_clips_end_is_not_used(folder):
    done = run(folder, [prefix("R1", "A", start=96), prefix("R2", "A", start=130)])
    assert label_of(done) == ("1", "", "96.0")
    assert cautions_of(done)["rating-late-prefixes"]["lines"] == ["2"]


def test_an_onset_that_its_rater_was_not_shown_is_named(folder):
    records = [prefix("R1", "A", start=103), event("R3", "brake", 70), outcome("R1", "brake", 97)]
    assert cautions_of(run(folder, records))["rating-unseen-onsets"] == {"lines": ["1", "2"]}


def test_an_unused_interval_and_a_key_like_a_fields_name_are_named(folder):
    interval = {"onset_interval_s": [96, 97], "compatibility": "sustained", "concern": "a cyclist"}
    records = [prefix("R1", "A", **interval), event("R3", "brake", 104, ongoing="no", note="dark")]
    cautions = cautions_of(run(folder, records))
    assert cautions["rating-intervals-unused"] == {"lines": ["1"]}
    assert [key["values"]["text"] for key in cautions["rating-keys-ignored"]["keys"]] == [
        "concern",
        "ongoing",
    ]


def test_a_prefix_answer_changed_after_the_outcome_keeps_the_blind_one(folder):
    blind = [prefix("R1", "D"), prefix("R2", "A")]
    done = run(folder, [*blind, outcome("R1", "brake", 101), prefix("r1", "A"), prefix("R1", "S")])
    assert label_of(done) == ("", "", "")
    assert [row["reason"] for row in done.rows("needs-adjudication.csv")] == ["raters disagree"]
    assert agreement_of(done)["warranted_kappa"] == (0, 1)
    assert cautions_of(done)["rating-blind-answers-kept"] == {"lines": ["4", "5"]}
    assert (done.json()["set_aside_records"], done.json()["replaced_records"]) == (2, 0)

    corrected_in_time = [*blind, prefix("R1", "A"), outcome("R1", "brake", 101)]
    assert label_of(run(folder, corrected_in_time)) == ("1", "", "")


def test_so_do_an_onset_a_calibration_clip_and_a_ruling(folder):
    agreed = [prefix("R1", "A", start=96), prefix("R2", "A", start=98)]
    moved = [*agreed, outcome("R1", "brake", 101), prefix("R1", "A", start=99)]
    assert label_of(run(folder, moved)) == ("1", "", "97.0")

    calibration = [prefix("R1", "D", "c59"), prefix("R2", "A", "c59"), event("R1", "brake", 101, "c59")]
    assert label_of(run(folder, [*calibration, prefix("R1", "A", "c59")]), 59)[0] == ""

    ruled = [prefix("R1", "D"), prefix("R2", "A"), prefix("ADJ", "D"), event("ADJ", "brake", 101)]
    assert label_of(run(folder, [*ruled, prefix("ADJ", "A")]))[0] == "0"


def test_outcome_agreement_counts_every_outcome_rater_and_lists_the_clips_that_differ(folder):
    by_clip = [  # the answers of the event rater, and of the two outcome raters
        ("brake", "brake", "none"),
        ("none", "none", "none"),
        ("brake", "brake", "swerve"),
        ("none", "none", "none"),
    ]
    records = []
    for clip, (first, second, third) in enumerate(by_clip):
        records.append(event("R3", first, 101, f"c{clip}"))
        records.append(outcome("R1", second, 104 if clip == 2 else 101, f"c{clip}"))
        records.append(outcome("R2", third, 101, f"c{clip}"))
    done = run(folder, records)

    pairs = [(first, other) for first, *others in by_clip for other in others]
    kappa = (pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True))), 8)
    agreement = agreement_of(done)
    assert agreement["outcome_event_agreement"] == (7 / 8, 8)
    assert agreement["outcome_type_kappa"] == agreement["event_type_kappa"] == kappa
    rows = done.rows("outcome-differences.csv")
    assert [(row["clip_id"], row["outcome_rater"], row["reason"]) for row in rows] == [
        ("c0", "R2", "event types differ"),
        ("c2", "R1", "onsets differ"),
        ("c2", "R2", "event types differ"),
    ]
    assert cautions_of(done)["rating-outcomes-differ"] == {"clips": ["c0", "c2"]}


def dated(records):
    return [{**record, "timestamp": f"2025-03-01T10:0{n}:00Z"} for n, record in enumerate(records)]


@pytest.mark.parametrize(
    ("records", "label"),
    [
        ([event("R3", "brake", 102), event("R3", "none")], ("", "0", "")),
        ([prefix("R1", "D"), prefix("R2", "A"), outcome("R1", "none"), prefix("R1", "A")], ("", "", "")),
    ],
)
def test_an_export_with_the_newest_first_is_refused_until_it_is_sorted(folder, records, label):
    with pytest.raises(InputError, match="Sort the lines, oldest first"):
        run(folder, dated(records)[::-1])
    assert label_of(run(folder, dated(records))) == label


def test_times_stop_no_file_whose_order_changes_nothing_or_that_was_corrected_by_hand(folder):
    agreeing = dated([prefix("R1", "A"), prefix("R2", "A"), prefix("R1", "S")])
    assert label_of(run(folder, agreeing[::-1])) == ("1", "", "")
    first, second = dated([event("R3", "none"), event("R3", "brake", 102)])
    corrected = first | {"event_type": "swerve", "event_onset_s": 103}
    assert label_of(run(folder, [first, second, corrected])) == ("", "1", "103.0")


@pytest.mark.parametrize(
    ("key", "first", "second"),
    [
        ("Timestamp", "2025/03/01 11:59:00 AM GMT+1", "2025/03/01 1:02:00 PM GMT+1"),
        ("createdAt", {"$date": "2025-03-01T10:00:00Z"}, {"$date": "2025-03-01T10:01:00Z"}),
        ("createdAt", 1740823200000, 1740823260000),
    ],
)
def test_the_times_of_forms_and_document_stores_show_the_order_too(folder, key, first, second):
    records = [event("R3", "brake", 102, **{key: first}), event("R3", "none", **{key: second})]
    with pytest.raises(InputError, match="Sort the lines, oldest first"):
        run(folder, records[::-1])
    assert label_of(run(folder, records)) == ("", "0", "")
