"""A state's ratings as people type them. An answer that is not a no must never count as one."""

import pytest

from jobs.formats.documents import dump_json_lines
from services.errors import InputError
from tests.warning_study.inline import Folder
from tests.warning_study.records import cautions_of

SETTINGS = """[state]
states = ["awake", "drowsy"]
positive = ["drowsy"]
invalid = []
cell_columns = []
allocation = {{ drowsy = 4 }}
fields = {{ eyes = {vocabulary} }}
definitions = {{ asleep = {{ field = "eyes", yes = ["{yes}"] }} }}
truths = ["asleep"]
kappa = []
shares = {{}}
blind_spots = {{}}
"""
AS_NO = '[labels.fields]\nmeans_none = ["probably"]\n'


@pytest.fixture
def validate(tmp_path):
    """Four drowsy windows, of which the raters find two asleep, one not, and give `answer` to the last."""

    def run(
        answer, vocabulary=(), yes="half_shut", tables="", raters=("R1", "R2"), no="open", first_two=None
    ):
        folder = Folder(tmp_path / "study")
        folder.study("resamples = 2\n", SETTINGS.format(vocabulary=list(vocabulary), yes=yes) + tables)
        place = {"regime": "night", "route": "r", "cell": "drowsy", "pi": 1}
        folder.write("manifest.csv", [{"clip_id": f"c{n}", "device": "d", "t": n, **place} for n in range(4)])
        records = [
            {"clip_id": f"c{clip}", "rater": rater, "eyes": eyes}
            for clip, eyes in enumerate([first_two or yes, first_two or yes, no, answer])
            for rater in raters
        ]
        (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
        return folder.run("state-validation")

    return run


def reading_of(done):
    precision = done.json()["results"][0]["estimate"]
    return {3 / 4: "yes", 2 / 4: "no", 2 / 3: "unknown"}[precision]


@pytest.mark.parametrize(
    ("answer", "settings", "expected"),
    [
        ("Not sure", {}, "unknown"),
        ("n/a", {}, "unknown"),
        ("half_shut?", {}, "unknown"),
        ("Half shut", {}, "yes"),
        (["half_shut"], {}, "yes"),
        ("none", {}, "no"),
        (True, {"yes": "yes"}, "yes"),
        (False, {"yes": "yes"}, "no"),
        (2.0, {"yes": "2"}, "yes"),
        ("not visible", {}, "unknown"),
        ("not visible", {"yes": "visible"}, "no"),
        ("unsure", {"vocabulary": ["open", "half_shut", "unsure"]}, "unknown"),
        ("probably", {"vocabulary": ["open", "half_shut", "probably"], "tables": AS_NO}, "no"),
        ("narrow", {"vocabulary": ["open", "half_shut", "narrow"]}, "no"),
        ("half-shut", {"vocabulary": ["open", "half_shut"]}, "yes"),
        ("glare", {"tables": '[labels]\nunsure_words = ["glare"]\n'}, "unknown"),
    ],
)
def test_an_answer_is_read_as_it_was_meant(validate, answer, settings, expected):
    assert reading_of(validate(answer, **settings)) == expected


def test_an_unsure_window_is_counted_named_and_waits_for_an_adjudicator(validate):
    done = validate("can't tell")
    assert done.json()["left_out"] == {"asleep": 1}
    assert [(row["clip_id"], row["needs"]) for row in done.rows("waiting.csv")] == [("c3", "adjudication")]
    (named,) = cautions_of(done)["state-read-as-unknown"]["answers"]
    assert named["values"] == {"text": "can't tell", "line": 7}
    readings = {row["answer"]: row["read_as"] for row in done.json()["answers"]}
    assert readings == {"half_shut": "yes", "open": "no", "can't tell": "unknown"}


@pytest.mark.parametrize(
    ("answer", "settings"),
    [
        ("half_shutt", {"no": "half_shutt"}),
        (99, {"no": 99}),
        (True, {"no": True}),
        ("🤷", {}),
        ("unclear", {"vocabulary": ["open", "half_shut", "unclear"]}),
        ("maybe", {"vocabulary": ["open", "half_shut", "maybe"]}),
        (9, {"vocabulary": ["0", "1", "9"], "yes": "1", "no": 0}),
    ],
)
def test_an_answer_that_may_not_be_a_no_is_refused(validate, answer, settings):
    with pytest.raises(InputError, match=r"eyes: .* would count as a no, but may mean unsure"):
        validate(answer, **settings)


def test_an_open_field_stays_open_and_takes_the_studys_word_for_unsure(validate):
    assert reading_of(validate("wide", no="auki")) == "no"
    tables = '[labels.fields]\nmeans_none = ["auki"]\nmeans_unsure = ["epävarma"]\n'
    assert reading_of(validate("epävarma", no="auki", tables=tables)) == "unknown"


def test_a_word_that_is_declared_a_no_and_looks_like_a_yes_is_named(validate):
    done = validate("half_shutt", tables='[labels.fields]\nmeans_none = ["half_shutt"]\n')
    assert reading_of(done) == "no"
    (named,) = cautions_of(done)["state-nearly-a-yes"]["answers"]
    assert named["values"] == {"text": "half_shutt", "line": 7}


def test_one_rater_cannot_agree_with_themselves_and_an_unlisted_one_is_named(validate):
    with pytest.raises(InputError, match="line 2, rater: 'R 1' would count as another person than 'R1'"):
        validate("open", raters=("R1", "R 1"))
    with pytest.raises(InputError, match=r"'7\.0' would count as another person than '7'"):
        validate("open", raters=(7, 7.0))
    cautions = cautions_of(validate("open", raters=("R1", "Rl")))
    assert cautions["state-unlisted-raters"]["raters"][0]["values"] == {"text": "Rl", "line": 2}


def test_two_answers_to_one_field_are_refused(validate):
    with pytest.raises(InputError, match=r"line 7, eyes: \['open', 'half_shut'\] is not one answer"):
        validate(["open", "half_shut"])


def test_the_first_screen_says_in_words_that_no_clip_showed_the_state(validate):
    finding = validate("open", first_two="open").report.answer.finding
    assert finding.endswith("No clip that counts was called “asleep”, so its recall is undefined.")
