"""Words, onsets and times that no list knows. Each is read from the way it is used, or refused."""

import pytest

from services.errors import InputError
from tests.warning_study.records import event, label_of, outcome, prefix, run

UNKNOWN_WORDS = ["ei mitään", "olay yok", "لا شيء", "just cruising", "camera blocked", "no signal", "3", "z"]


def refusal(folder, records):
    with pytest.raises(InputError) as caught:
        run(folder, records)
    return str(caught.value)


def one_a_clip(answers, onset=None, rater="R3", first=0, **fields):
    return [event(rater, answer, onset, f"c{first + n}", **fields) for n, answer in enumerate(answers)]


@pytest.mark.parametrize(
    ("onset", "fields"), [(None, {}), (100, {}), (110, {}), (104, {"severity": 0})], ids=str
)
def test_an_unknown_word_with_no_marked_onset_is_never_an_event(folder, onset, fields):
    message = refusal(folder, one_a_clip([*UNKNOWN_WORDS, "none"], onset, **fields))
    assert [word for word in UNKNOWN_WORDS if f"{word!r} may mean none" not in message] == []


def test_not_even_an_onset_makes_an_event_of_a_code_a_sign_or_a_denial(folder):
    answers = ["99", "999", "-1", "🤷", "no_threat", "not_dangerous", "no_braking", "unknown_reason"]
    message = refusal(folder, one_a_clip([*answers, "no_crash_near_miss"], 104))
    assert [word for word in answers if f"{word!r} may mean none" not in message] == []
    assert "'no_crash_near_miss' both names an event and denies one" in message


@pytest.mark.parametrize("empty", ["[]", "{}"])
def test_an_empty_list_saved_as_text_is_not_taken_for_unsure(folder, empty):
    message = refusal(folder, one_a_clip([empty, "['none']"]))
    assert f"line 1, event_type: {empty!r} is an empty list" in message
    assert 'Write "none"' in message

    done = run(folder, one_a_clip(["none", "['none']"]))
    assert [label_of(done, clip)[1] for clip in range(2)] == ["0", "0"]


def test_an_everyday_name_of_an_event_needs_no_onset(folder):
    answers = ["lane change", "Close call", "U-turn", "eyes_closed", "fall"]
    done = run(folder, one_a_clip(answers))
    assert [label_of(done, clip)[1] for clip in range(5)] == ["1"] * 5
    assert "'no lane change' may mean none" in refusal(folder, one_a_clip(["no lane change"]))


def test_a_confidence_and_a_concern_that_passed_are_no_lost_onsets(folder):
    passed = [prefix(rater, "A", start=96, concern_persists="passed") for rater in ("R1", "R2")]
    done = run(folder, [*passed, event("R3", "brake", onset_confidence=3)])
    assert label_of(done) == ("1", "1", "")


def test_the_vocabulary_stays_open(folder):
    records = [
        *one_a_clip(["hirvi", "hirvi", "Hirvi", "急刹车", "2", "no_signal"], 104),
        *one_a_clip(["hirvi", "cut-in", "hard braking", "no_response"], first=6),
        event("R3", "llama", None, "c10", ongoing_at_anchor="yes"),
        event("R3", "none", None, "c11"),
    ]
    done = run(folder, records)
    assert [label_of(done, clip)[1] for clip in range(12)] == ["1"] * 11 + ["0"]


@pytest.mark.parametrize(
    ("others", "uses", "sign"),
    [
        ([], 10, "never say none"),
        (one_a_clip(["none"] * 8, 104, first=20), 2, "never say none"),
        (one_a_clip(["none"], rater="R2", first=20), 10, "never say none"),
        ([outcome("R1", "none", None, f"c{n}") for n in range(3)], 3, "other raters of its clips say none"),
        (one_a_clip(["tyhjä"] * 2, first=20), 2, "in 2 of 4 records"),
    ],
)
def test_onsets_show_nothing_where_the_rest_of_the_file_speaks_against_them(folder, others, uses, sign):
    assert sign in refusal(folder, [*one_a_clip(["tyhjä"] * uses, 104), *others])


def test_the_lines_to_paste_guess_nothing_and_give_the_right_labels_once_sorted(folder):
    records = [*one_a_clip(["ei mitään", "epävarma", "ohitus"]), event("R3", "hirvi", 104, "c3")]
    message = refusal(folder, records)
    lines = message[message.index("[labels.fields]") :]
    folder.study("", lines)
    assert "'ei mitään' is in several lists" in refusal(folder, records)

    listed = '"ei mitään", "epävarma", "ohitus"'
    for word in listed.split(", "):
        lines = lines.replace(listed, word, 1)
    folder.study("", lines)
    done = run(folder, records)
    assert [label_of(done, clip)[1] for clip in range(4)] == ["0", "", "1", "1"]


def test_a_declared_vocabulary_does_not_make_an_event_of_its_word_for_none(folder):
    folder.study("", '[labels.fields]\nevent_type = ["jarrutus", "ei mitään"]\n')
    assert "'ei mitään' may mean none" in refusal(folder, one_a_clip(["ei mitään"]))
    folder.study("", '[labels.fields]\nevent_type = ["1", "99"]\n')
    assert "'99' may mean none" in refusal(folder, one_a_clip(["99"], 104))


def test_nor_does_it_lose_an_event_or_an_onset(folder):
    folder.study("", '[labels.fields]\nevent_type = ["false_alarm"]\nmeans_none = []\n')
    assert "is read as none, though it is listed" in refusal(folder, one_a_clip(["false_alarm"], 104))
    folder.study("", '[labels.fields]\ncompatibility = ["brief", "sustained"]\n')
    assert "'brief' would give no onset. Write briefly" in refusal(folder, [])


@pytest.mark.parametrize(
    ("setting", "word"), [("means_none", "swerve"), ("means_unsure", "swerve"), ("means_none", "hirvi")]
)
def test_lists_that_are_not_frozen_cannot_undo_an_event(folder, setting, word):
    folder.study("", f'[labels.fields]\n{setting} = ["{word}"]\n')
    assert f"line 1, event_type: '{word}'" in refusal(folder, one_a_clip([word], 104))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (prefix("R1", "A", start=96, concern_persists="jatkuu"), "so the onset would be lost"),
        (prefix("R1", "A", start=96, compatibility="2"), "so the onset would be lost"),
        (prefix("R1", "A", start=96, concern_persists=None, concern="ongoing"), "'concern' would be ignored"),
        (event("R3", "brake", onset_ms=104_000), "'onset_ms' would be ignored"),
        (event("ADJ", "brake", onset_time="1:44"), "'onset_time' would be ignored"),
        (event("R3", "brake", onset_interval_s=[103, 104]), "'onset_interval_s' would be ignored"),
        (event("R3", "brake", 104, ongoing=True), "'ongoing' would be ignored"),
    ],
)
def test_an_onset_that_would_be_lost_is_refused(folder, record, message):
    assert message in refusal(folder, [record])


def test_a_rater_who_knows_the_registered_words_may_use_others(folder):
    records = [prefix("R1", "A", start=96, concern_persists="fading"), prefix("R1", "A", "c1", start=96)]
    assert label_of(run(folder, [*records, prefix("R2", "A", start=98)])) == ("1", "", "98.0")


@pytest.mark.parametrize(
    "record", [event("R3", "brake", 4), event("ADJ", "brake", -1), prefix("R1", "A", start=-3)]
)
def test_seconds_of_the_clip_are_refused_near_a_routes_start_too(folder, record):
    folder.write("manifest.csv", [row | {"t": 30} for row in folder.read("manifest.csv")])
    assert "Give onsets in route seconds" in refusal(folder, [record])


def corrected(first, second, key="timestamp"):
    return [event("R3", "brake", 102, **{key: first}), event("R3", "none", **{key: second})]


@pytest.mark.parametrize(
    ("first", "second", "key"),
    [
        ("3/1/2025 9:59:00", "3/1/2025 10:02:00", "Timestamp"),
        ("3/1/2025", "3/2/2025", "date"),
        ("2/1/25 11:59 AM", "13/1/25 12:01 AM", "Completion time updated"),
        ("28.02.2025 10:00", "01.03.2025 09:00", "Zeitstempel"),
        ("Sat, 01 Mar 2025 10:00:00 +0200", "Sat, 01 Mar 2025 09:00:00 GMT", "saved"),
        ("Sat Mar 01 2025 10:00:00 GMT+0100 (CET)", "Sat Mar 01 2025 05:00:00 GMT-0500 (EST)", "ts"),
        ("March 1, 2025 at 11:00 AM", "March 1, 2025 at 1:00 PM", "last_modified"),
        ("2025-03-01 10:00:00 CET", "2025-03-01 10:05:00 CET", "created_at"),
        ("2025-03-01T10:00:00+02:00", "2025-03-01T09:00:00Z", "when"),
        (1740823200000, "1740823260", "timestamp"),
        ({"created_at": "2025-03-01T10:00Z"}, {"created_at": "2025-03-01T10:01Z"}, "meta"),
        (1, 2, "revision"),
    ],
)
def test_an_older_answer_never_wins_however_its_time_is_written(folder, first, second, key):
    records = corrected(first, second, key)
    assert "Sort the lines, oldest first" in refusal(folder, records[::-1])
    assert label_of(run(folder, records)) == ("", "0", "")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("3/1/2025", "2/2/2025"),
        ("2025-03-01 10:00 EST", "2025-03-01 11:00 CET"),
        ("2025-03-01T10:00", "2025-03-01T11:00Z"),
        ("1. maaliskuuta 2025", "2. maaliskuuta 2025"),
    ],
)
def test_times_whose_order_cannot_be_told_are_refused_only_where_it_matters(folder, first, second):
    records = corrected(first, second)
    assert "Write the times as 2025-03-01T10:00:00Z" in refusal(folder, records)
    assert label_of(run(folder, [records[0], records[1] | {"clip_id": "c1"}])) == ("", "1", "102.0")


def test_one_date_settles_day_and_month_for_the_file(folder):
    records = [*corrected("3/1/2025", "2/2/2025"), event("R3", "none", None, "c1", timestamp="13/2/2025")]
    assert label_of(run(folder, records)) == ("", "0", "")


def at(minute, record):
    return record | {"timestamp": f"2025-03-01T10:{minute:02}Z"}


OLD, NEW = at(0, event("R3", "brake", 102)), at(5, event("R3", "none"))


@pytest.mark.parametrize(
    "records",
    [
        [OLD, NEW, OLD],  # two exports that overlap
        [event("R3", "swerve", 101), NEW, OLD],
        [NEW, at(5, OLD), at(0, event("R3", "none", None, "c1"))],  # newest first, within one minute
        [at(5, event("R3", "unsure")), at(0, NEW)],
        [NEW | {"rater": "ADJ2"}, OLD | {"rater": "ADJ1"}],
    ],
)
def test_nor_does_it_win_in_joined_files_or_between_adjudicators(folder, records):
    assert "Sort the lines, oldest first" in refusal(folder, records)


def test_a_blind_answer_that_a_tool_overwrote_after_the_outcome_is_asked_for(folder):
    records = [at(9, prefix("R1", "A")), at(1, prefix("R2", "A")), at(5, outcome("R1", "brake", 102))]
    assert "line 1, prompt_warranted_now: by the records' times, its rater had seen" in refusal(
        folder, records
    )


def test_a_blind_answer_is_not_undone_under_another_spelling_or_through_another_adjudicator(folder):
    disputed = [prefix("R1", "D"), prefix("R2", "A")]
    assert "'r-01' would count as another person" in refusal(folder, [*disputed, prefix("r-01", "A")])
    rulings = [prefix("ADJ1", "D"), prefix("ADJ2", "D"), event("ADJ1", "brake", 102), prefix("ADJ1", "A")]
    assert label_of(run(folder, [*disputed, *rulings]))[0] == "0"
