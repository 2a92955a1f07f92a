import json

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from services.errors import InputError
from tests.warning_study.records import event, prefix, run

AGREED = [prefix("R1", "A"), prefix("R2", "s")]
CASES = {
    "A and S agree": (AGREED, ("1", "", "", "0"), []),
    "one rating is no consensus": ([prefix("R1", "D")], ("", "", "", "0"), []),
    "disagreement waits": ([prefix("R1", "A"), prefix("R2", "D")], ("", "", "", "0"), ["raters disagree"]),
    "unsure waits": ([prefix("R1", "Q"), prefix("R2", "Q")], ("", "", "", "0"), ["unsure"]),
    "a ruling settles": ([prefix("R1", "A"), prefix("R2", "Q"), prefix("ADJ2", "D")], ("0", "", "", "0"), []),
    "a ruling may be unsure": (
        [prefix("R1", "A"), prefix("R2", "D"), prefix("ADJ", "Q")],
        ("", "", "", "0"),
        [],
    ),
    "a ruling cannot overrule agreement": ([*AGREED, prefix("ADJ", "D")], ("1", "", "", "0"), []),
    "a later record replaces": ([prefix("r2", "D"), *AGREED], ("1", "", "", "0"), []),
    "the prefix onset comes first": (
        [
            prefix("R1", "A", start=96),
            prefix("R2", "A", start=97),
            event("R3", "brake", 103, ongoing_at_anchor="yes"),
        ],
        ("1", "1", "96.5", "0"),
        [],
    ),
    "a concern that ended gives no onset": (
        [
            prefix("R1", "A", start=96, concern_persists="resolved"),
            prefix("R2", "A"),
            event("R3", "brake", 103),
        ],
        ("1", "1", "103.0", "0"),
        [],
    ),
    "ongoing is censored": (
        [event("R3", "brake", 102, ongoing_at_anchor="yes")],
        ("", "1", "100.0", "1"),
        [],
    ),
    "none is no event": ([event("R3", ["None"])], ("", "0", "", "0"), []),
    "onsets a second apart agree": (
        [event("R3", ["a", "b"], 101.1), event("R4", ["b", "a"], 102.1)],
        ("", "1", "101.6", "0"),
        [],
    ),
    "further apart they wait": (
        [event("R3", "a", 101), event("R4", "a", 102.1)],
        ("", "", "", "0"),
        ["onsets differ"],
    ),
    "so do other types": (
        [event("R3", "a", 101), event("R4", "b", 101)],
        ("", "", "", "0"),
        ["event types differ"],
    ),
    "until a ruling": (
        [event("R3", "a", 101), event("R4", "none"), event("ADJ", "a", 104)],
        ("", "1", "104.0", "0"),
        [],
    ),
}


@pytest.mark.parametrize(("records", "label", "reasons"), CASES.values(), ids=CASES)
def test_the_rules_give_the_label(folder, records, label, reasons):
    done = run(folder, records)
    row = done.rows("consensus.csv")[0]
    assert (row["warranted"], row["event"], row["onset"], row["censored"]) == label
    assert [each["reason"] for each in done.rows("needs-adjudication.csv")] == reasons


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([prefix("R1", "A", clip="c99")], "line 1: the manifest has no clip 'c99'"),
        ([*AGREED, event("r1", "none")], "line 3: R1 was not blind to clip c0"),
        ([event("R1", "none"), *AGREED], "line 2: R1 was not blind"),
        ([prefix("R1", "maybe")], "line 1, prompt_warranted_now"),
        ([event("R3", "brake", 3.5)], "line 1: the onset 3.5 .* route seconds"),
        ([event("R3", "brake", event_onset=101)], "Did you mean 'event_onset_s'"),
        ([event("R3", ["none", "brake"])], "beside an event"),
    ],
)
def test_a_bad_record_is_named(folder, records, message):
    with pytest.raises(InputError, match=message):
        run(folder, records)


def test_a_torn_last_line_is_named(folder):
    (folder / "ratings.jsonl").write_text(json.dumps(AGREED[0]) + "\n" + json.dumps(AGREED[1])[:30])
    with pytest.raises(InputError, match=r"line 2, column \d+: not valid JSON"):
        folder.run("consensus")


def test_everyone_may_rate_both_tasks_of_a_calibration_clip(folder):
    records = [
        prefix("R1", "D", "c59", note="easy"),
        prefix("R2", "D", "c59"),
        event("R1", "none", clip="c59"),
    ]
    assert run(folder, records).rows("consensus.csv")[59]["event"] == "0"


def noisy(slips):
    random = np.random.default_rng(0)
    truth = random.random(50) < 0.5
    first, second = truth, truth ^ (random.random(50) < slips)
    records = []
    for n in range(50):
        clip, kinds = f"c{n}", ["brake" if each[n] else "none" for each in (first, second)]
        records += [
            prefix("R1", "DA"[int(first[n])], clip, 97),
            prefix("R2", "DA"[int(second[n])], clip, 97.5),
        ]
        records += [event("R3", kinds[0], 101, clip), event("R1", kinds[1], 102, clip, task="outcome")]
    return records, first, second


def test_agreement_is_scikit_learns_and_passes_the_gates(folder):
    records, first, second = noisy(0.05)
    done = run(folder, records)
    values = {row["measure"]: row["value"] for row in done.json()["agreement"]}
    for name in ("warranted_kappa", "event_type_kappa", "outcome_event_kappa"):
        assert values[name] == pytest.approx(cohen_kappa_score(first, second))
    assert values["interim_warranted_kappa"] == pytest.approx(cohen_kappa_score(first[:40], second[:40]))
    assert (values["prefix_onset_median_gap"], values["event_onset_median_gap"]) == (0.5, 1)
    assert (done.gates, done.json()["quality_gates"], done.json()["interim"]) == ("", "met", "continue")


def test_poor_agreement_fails_the_gate_and_pauses_until_an_addendum(folder):
    records, _, _ = noisy(0.45)
    assert run(folder, records[: 39 * 4]).json()["interim"] == "not due"
    assert "Pause the rating" in run(folder, records).gates
    resumed = run(folder, records, decisions=folder.decide("rubric,,addendum"))
    assert "Pause" not in resumed.gates and "warranted_kappa is" in resumed.gates


def test_too_many_unsure_answers_pause_the_rating(folder):
    records = [
        prefix(rater, "Q" if n < 11 else "AD"[n % 2], f"c{n}") for n in range(40) for rater in ("R1", "R2")
    ]
    assert "interim_unsure_share is 0.275" in run(folder, records).gates


def test_a_replaced_adjudicators_rulings_stay_rulings(folder):
    folder.study("", '[labels]\nadjudicator = "judge"\n')
    records = [prefix("R1", "A"), prefix("R2", "D"), prefix("ADJ1", "D")]
    done = run(folder, records, decisions=folder.decide("adjudicator,ADJ,judge"))
    assert done.rows("consensus.csv")[0]["prefix_status"] == "adjudicated"
    assert done.json()["agreement"][0]["value"] == 0


def test_the_report_shows_how_each_free_answer_was_read_and_which_records_saw_the_outcome(folder):
    passing = prefix("R1", "A", start=96, compatibility="never")
    document = run(folder, [event("R1", ["Brake", "unsure"], 101, task="outcome"), passing]).json()
    readings = {row["answer"]: row["read_as"] for row in document["answers"]}
    assert readings == {"brake": "an event", "unsure": "unsure", "never, ongoing": "no onset"}
    assert "may not be blind: lines 2." in " ".join(document["cautions"])


def test_a_misspelt_rater_is_named_with_their_line(folder):
    records = [*AGREED, prefix("ADJ1", "A"), event("Rl", "none")]
    assert "not in labels.raters: 'Rl' (line 4)." in " ".join(run(folder, records).json()["cautions"])
