import json

import polars as pl
import pytest

from services.digests import digest_file
from services.errors import InputError
from tests.warning_study.records import event


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def append(path, text):
    path.write_text(path.read_text() + text)


def test_a_new_hash_in_the_study_does_not_register_a_changed_document(study):
    registered = digest_file(study / "preregistration.md")
    append(study / "preregistration.md", "Second thoughts.\n")
    edit(study / "study.toml", registered, digest_file(study / "preregistration.md"))
    done = study.run("sample")
    assert "preregistration.sha256 has changed" in done.gates
    assert done.rows("cells.csv")[0]["registered_sha256"] == registered


def test_a_draft_can_be_registered_after_the_draw_but_not_left_a_draft(study):
    registered = (study / "study.toml").read_text()
    (study / "study.toml").write_text(registered.split("sha256")[0])
    assert not study.run("operating-points", keep="thresholds.json").gates
    assert not study.run("sample", keep="manifest.csv").gates
    (study / "ratings.jsonl").touch()
    assert "Nothing is registered" in study.run("consensus").gates
    (study / "study.toml").write_text(
        f'{registered}[pins]\nmanifest = "{digest_file(study / "manifest.csv")}"\n'
    )
    assert not study.run("consensus").gates
    append(study / "manifest.csv", "\n")
    assert "The manifest file is pinned as" in study.run("consensus").gates


@pytest.mark.parametrize(
    ("resamples", "decisions", "breach"),
    [
        (3000, [], "Log it in --decisions as: DATE,resamples,1000,3000,REASON"),
        (3000, ["resamples,1000,3000"], None),
        (3000, ["resamples,1000,2000", "Bootstrap resamples,2000,3000"], None),
        (3000, ["resamples,1000,2000"], "the decision of 2026-09-20 made it '2000'"),
        (500, ["resamples,1000,500"], "No decision allows fewer than 1,000"),
        (1000, ["schedule,May,June", "rendering codec,a,b"], None),
        (1000, ["adjudicator id,ADJ1,ADJ2"], None),
        (1000, ["adjudicator,ADJ1,judge"], "labels.adjudicator is ADJ, but the decision"),
        (1000, ["thresholds,0.5,0.6"], "Only these may change"),
    ],
)
def test_only_an_allowed_change_with_a_dated_decision_passes(study, resamples, decisions, breach):
    edit(study / "study.toml", "resamples = 1000", f"resamples = {resamples}")
    gates = study.run("sample", decisions=study.decide(*decisions)).gates
    assert breach in gates if breach else not gates


def test_a_decision_needs_a_date_that_reads_one_way(study):
    edit(study / study.decide("schedule,a,b"), "2026-09-20", "01/02/2026")
    with pytest.raises(InputError, match="row 2, column date"):
        study.run("sample", decisions="decisions.csv")


def test_s3_hard_can_be_dropped_only_before_it_has_labels(study, finished):
    append(study / "study.toml", "[sampling]\ns3_hard = false\n")
    decisions = study.decide("S3_hard,in,out")
    done, before = study.run("sample", decisions=decisions), finished.sample.table("manifest.csv")
    kept = ["clip_id", "pi", "prefix_raters"]
    assert not done.gates and done.table("manifest.csv")[kept].equals(before.query("set != 'S3_hard'")[kept])
    assert "have labels already" in study.run("warning-study", decisions=decisions).gates


def test_a_vocabulary_may_be_declared_after_the_draw_but_no_word_given_another_meaning(study):
    (study / "ratings.jsonl").touch()
    append(study / "study.toml", '[labels]\nfields.event_type = ["brake"]\n')
    assert not study.run("sample").gates and not study.run("consensus").gates
    append(study / "study.toml", 'none_words = ["swerve"]\n')
    assert "A setting that may not change" in study.run("consensus").gates


def test_every_change_to_what_was_frozen_is_reported(study, fleet):
    append(study / "study.toml", "[analysis]\nbefore_onset = 12\n")
    edit(study / "study.toml", '"A", "B", "C"', '"A", "C"')
    fleet.scores.with_columns(pl.col("A") * 1.01).write_parquet(study / "scores.parquet")
    thresholds = json.loads((study / "thresholds.json").read_text())
    thresholds["thresholds"]["A"]["manual"]["val10"] = 0.5
    (study / "thresholds.json").write_text(json.dumps(thresholds))
    clips = study.read("manifest.csv")
    study.write("manifest.csv", [clips[0] | {"pi": "0.001"}, *clips[1:-1]])
    study.write("consensus.csv", study.read("consensus.csv")[:-1])
    gates = study.run("warning-study").gates
    for breach in (
        "analysis.before_onset was 10",
        "The study leaves out B.",
        "The scores differ",
        "The thresholds were edited",
        "drawn at other thresholds",
        f"edited after the draw: {clips[0]['clip_id']}.",
        f"and {len(clips)} were drawn",
        "A setting that may not change",
    ):
        assert breach in gates


@pytest.mark.parametrize(
    ("settings", "tables", "message"),
    [
        ("", "", "systems: is missing"),
        ('systems = ["A", "speed"]', "", "names another column"),
        ('systems = ["A", "B"]\nbaseline = "b2"', "", "baseline: 'b2' is not in systems"),
        ('systems = ["A"]', "[alerts]\ncooldwn = 3", "Did you mean 'cooldown'"),
        ('systems = ["A"]', '[labels.fields]\nconcern_persists = ["yes"]', "concern_persists lacks ongoing"),
        ('systems = ["A"]', '[state]\ntruths = ["asleep"]', "truths: 'asleep' is not one of"),
    ],
)
def test_a_bad_setting_is_named(study, settings, tables, message):
    study.study(settings + "\n", tables)
    with pytest.raises(InputError, match=message):
        study.run("operating-points")


@pytest.mark.parametrize("job", ["consensus", "sample"])
def test_a_study_that_stated_no_clip_length_may_log_one(study, job):
    (study / "ratings.jsonl").write_text(
        json.dumps(event("R3", "none", clip=study.read("manifest.csv")[0]["clip_id"]))
    )
    before = study.run(job).gates
    with (study / "study.toml").open("a") as settings:
        settings.write("\n[labels]\nclip_after = 20\n")
    assert study.run(job).gates != before
    assert study.run(job, decisions=study.decide("clip_after,10,20")).gates == before
    assert "20" in study.run(job, decisions=study.decide("clip_after,10,30")).gates
