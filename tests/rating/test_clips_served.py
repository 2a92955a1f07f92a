"""A warning study and a state validation through the server, and the jobs that read its log."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.rating.log.entries import NO_HASH, STAMP, hash_of
from jobs.rating.log.reading import read_log
from jobs.rating.web.server import listen
from services.errors import InputError, MismatchError
from tests.rating.studies import (
    ANCHOR,
    LABELS,
    number_of,
    serve,
    state_folder,
    truly,
    warning_folder,
    write_clips,
    write_manifest,
)
from tests.warning_study.records import cautions_of, event, prefix, run

RATERS = ("R1", "R2", "R3", "owner")


def with_slips(task):
    """Clip 5 is disputed in both tasks, and clip 6 in its prefix."""
    number = number_of(task)
    if task.rater != "ADJ" and (number, task.kind) == (5, "event"):
        return {"event_type": ["unsure"], "notes": f"I am {task.rater}, private remark"}
    if task.rater != "ADJ" and number in (5, 6) and task.kind == "prefix":
        return {"prompt_warranted_now": "Q", "notes": f"I am {task.rater}, private remark"}
    return truly(task)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = warning_folder(tmp_path_factory.mktemp("served") / "study")
    with serve(folder) as server:
        for phase in ("phase1", "phase2"):
            server.everyone_works(with_slips)
            server.owner.order("open", phase)
        server.everyone_works(with_slips)
        folder.overview = server.owner.order("close")
    folder.server = server
    folder.lines = (folder / "ratings.jsonl").read_text().splitlines()
    return folder


@pytest.fixture
def folder(tmp_path):
    return warning_folder(tmp_path / "study")


def calibrate(server):
    server.everyone_works(truly)
    server.owner.order("open", "phase1")


def statuses(done):
    return {rule["rule"]: rule["status"] for rule in done.json()["blindness"]["rules"]}


def consensus_of(finished, tmp_path, lines):
    """Without the server's private folder, as a stranger has it."""
    (tmp_path / "copy.jsonl").write_text("\n".join(lines) + "\n", newline="")
    return finished.run("consensus", ratings=tmp_path / "copy.jsonl")


def rechained(records):
    """What someone would write who changed the log and computed every hash anew."""
    previous = NO_HASH
    for number, record in enumerate(records, start=1):
        record[STAMP] |= {"line": number, "previous": previous}
        previous = record[STAMP]["hash"] = hash_of(record)
    return [json.dumps(record) for record in records]


def test_consensus_reads_the_log_as_it_is_and_reports_each_rule(finished):
    done = finished.run("consensus")
    assert (done.gates, list(cautions_of(done))) == ("", ["rating-unsure-events"])
    for number, row in enumerate(done.rows("consensus.csv")):
        onset = str(round(ANCHOR + 100 * number - 1.5, 3)) if number % 2 else ""
        assert (row["warranted"], row["event"], row["onset"]) == (str(number % 2), str(number % 2), onset)
    adjudicated = [row["prefix_status"] == "adjudicated" for row in done.rows("consensus.csv")]
    assert [number for number, was in enumerate(adjudicated) if was] == [5, 6]

    blindness = done.json()["blindness"]
    assert list(statuses(done).values()) == ["enforced"] * 7
    assert all(rule["lines_checked"] for rule in blindness["rules"][1:])
    assert blindness["log"].items() >= {**finished.overview["log"], "closed": True}.items()
    on_the_page = {row["name"]: (row["value"], row["n"]) for row in finished.overview["agreement"]}
    assert on_the_page == {row["measure"]: (row["value"], row["n"]) for row in done.json()["agreement"]}


def test_no_response_to_a_rater_holds_a_withheld_value(finished):
    withheld = {"private remark", "S1", "S2", "study.toml", ".mp4", str(finished.path)}
    for row in finished.read("manifest.csv"):
        withheld |= {row[column] for column in row if column not in ("calibration", "phase")}
        withheld.add(row["t"].partition(".")[0])  # and so any time on the route near it
    keys = set()
    sent = [
        (person, response)
        for person, response in finished.server.responses
        if person is not finished.server.owner
    ]
    assert len(sent) > 150

    for person, response in sent:
        assert set(response.headers) <= {
            *("date", "content-length", "content-type", "content-security-policy", "cache-control"),
            *("referrer-policy", "x-content-type-options", "cross-origin-resource-policy"),
        }
        if response.headers["content-type"] == "video/mp4":
            continue
        text = re.sub(r'"[0-9a-f]{32}"', "", response.text)  # random digits may spell anything
        assert [value for value in withheld if value in text] == []
        name = finished.server.desk.links.holder(person.token)
        assert [other for other in ("R1", "R2", "R3") if other != name and other in text] == []
        assert name == "ADJ" or "A rater said" not in text
        keys |= set(re.findall(r'"(\w+)":', text))
    assert keys == {
        *("title", "name", "status", "done", "left", "queue", "previous", "rubric", "addenda"),
        *("id", "stage", "form", "context", "final", "corrects", "video", "anchor", "hold", "pauses"),
        *("instruction", "questions", "type", "label", "required", "longest"),
        *("options", "several", "other", "value", "key", "alone"),
    }


def test_neither_ids_nor_order_follow_the_manifest(finished, folder):
    def order(log):
        return list(dict.fromkeys(answer.item for answer in log.answers))

    with serve(folder) as server:
        for phase in ("phase1", "phase2"):
            server.everyone_works(truly)
            server.owner.order("open", phase)
        server.everyone_works(truly)
    assert order(server.desk.log) != order(finished.server.desk.log)
    assert order(server.desk.log) != sorted(order(server.desk.log))
    assert not server.desk.queues.turns.keys() & finished.server.desk.queues.turns.keys()


def test_at_each_step_every_forbidden_clip_and_change_is_refused(folder):
    """One rater at a time answers, and before each answer asks for the other side of that clip."""
    clips = [row["clip_id"] for row in folder.read("manifest.csv")]
    with serve(folder) as server:

        def refuse(rater, turn_id):
            for media in ("video", "frames"):
                server[rater].ask(f"/api/tasks/{turn_id}/{media}", status=404)
            server[rater].answer(turn_id, {"event_type": ["none"]}, status=404)

        def probing(task):
            for rater in RATERS:
                if rater != task.rater:
                    refuse(rater, server.id_of(*task.key))
            for kind in ("event", "outcome") if task.kind == "prefix" else ():
                refuse(task.rater, server.id_of(task.rater, task.item, kind))
            return truly(task)

        tasks = [task for batch in server.desk.study.batches for task in batch.tasks]
        for task in tasks:
            if number_of(task) >= 2:  # not open yet
                refuse(task.rater, server.id_of(*task.key))
        server["R1"].work(probing)
        assert "R2, R3, owner" in server.owner.order("open", "phase1", status=409)["error"]
        server.everyone_works(truly)
        server.owner.order("open", "phase2", status=409)
        server.owner.order("open", "phase1")
        server.owner.order("open", "phase1", status=409)
        server["R1"].work(probing)

        before = (folder / "ratings.jsonl").read_bytes()
        prefixes = [
            answer for answer in server.desk.log.answers if (answer.rater, answer.kind) == ("R1", "prefix")
        ]
        for answer in prefixes:
            version = server.desk.version(answer)
            server["R1"].answer(
                server.id_of(*answer.key), {"prompt_warranted_now": "Q"}, 409, corrects=version
            )
        server["R1"].ask(f"/clips/{clips[2]}-event.mp4", status=404)
        server["R1"].ask(f"/api/tasks/{clips[2]}/video", status=404)
        assert (folder / "ratings.jsonl").read_bytes() == before
        assert any(answer.kind == "outcome" for answer in server.desk.log.answers)


def test_the_outcome_is_not_offered_for_preloading_and_the_prefix_is_final_at_once(folder):
    with serve(folder) as server:
        first, second = server["R1"].state()["queue"]
        assert server.task(first["id"]).kind == server.task(second["id"]).kind == "prefix"
        state = server["R1"].answer(first["id"], truly(server.task(first["id"])))
        assert state["previous"] is None
        following = server.task(state["queue"][0]["id"])
        assert (following.item, following.kind) == (server.task(first["id"]).item, "event")
        video = server["R1"].ask(f"/api/tasks/{state['queue'][0]['id']}/video").content
        assert video == (folder / f"clips/{following.item}-event.mp4").read_bytes()


def test_the_adjudicator_rules_on_a_prefix_before_seeing_its_event(folder):
    with serve(folder) as server:
        calibrate(server)
        for rater in RATERS:
            server[rater].work(with_slips)
        turns = server.desk.queues.waiting["ADJ"].values()
        (of_event,) = [turn for turn in turns if turn.task.kind == "event"]
        server["ADJ"].ask(f"/api/tasks/{of_event.id}/video", status=404)
        queue = server["ADJ"].state()["queue"]
        assert [task["context"] for task in queue] == [["A rater said: Q: unsure"] * 2] * 2
        assert server["ADJ"].work(truly)["done"] == 3


def test_the_interim_check_pauses_until_a_rubric_addition_and_a_second_calibration(folder):
    def unsure(task):
        return {"prompt_warranted_now": "Q"} if task.kind == "prefix" else truly(task)

    with serve(folder) as server:
        calibrate(server)
        for rater in RATERS:
            server[rater].work(unsure)
        assert {server[name].state()["status"] for name in (*RATERS, "ADJ")} == {"paused"}
        for rater, turns in server.desk.queues.waiting.items():
            for turn in turns.values():
                server[rater].answer(turn.id, truly(turn.task), status=404)
    assert folder.run("consensus").json()["interim"] == "pause"

    with serve(folder) as server:
        owner = server.owner
        assert "interim_unsure_share is 1.000" in owner.ask("/api/owner").json()["pause"]
        for step in (("recalibrate",), ("resume",), ("open", "phase2"), ("close",)):
            owner.order(*step, status=409)
        assert ",rubric,,addendum," in owner.order("rubric", "Use Q rarely.")["notices"][0]
        owner.order("recalibrate")
        assert server["R1"].state()["addenda"][0]["text"] == "Use Q rarely."
        owner.order("resume", status=409)
        server.everyone_works(unsure)
        assert owner.order("resume")["pause"] is None
        server.everyone_works(truly)
        assert server["R1"].state()["status"] == "waiting"

    assert "blindness-rubric-not-logged" in cautions_of(folder.run("consensus"))
    done = folder.run("consensus", decisions=folder.decide("rubric,,addendum"))
    assert done.json()["interim"] == "resumed after a rubric addendum"
    assert done.json()["blindness"]["log"]["practice_answers"] == 16
    assert [row["prefix_status"] for row in done.rows("consensus.csv")[:2]] == ["agreed"] * 2


def test_another_rubric_file_after_the_first_answer_needs_a_decision(folder):
    for rubric, answers, is_a_change in (("a", 0, False), ("b", 1, False), ("b", 0, False), ("c", 0, True)):
        with serve(folder, rubric=rubric * 64) as server:
            server["R1"].work(truly, at_most=answers)
        assert ("blindness-rubric-not-logged" in cautions_of(folder.run("consensus"))) == is_a_change


def test_the_command_names_what_is_wrong(folder, jobs):
    files = ["--study", folder / "study.toml", "--manifest", folder / "manifest.csv"]
    (folder / "rubric.docx").write_bytes(b"PK\xff\xfe")
    clips = ["--clips", folder / "clips"]
    with listen("127.0.0.1", 0) as taken:
        for arguments, message in (
            (["clip"], "Did you mean 'clips'"),
            ([*files, "--clips", folder.path], "has none of this manifest's clips"),
            ([*files, *clips, "--ratings", folder.path], "is a folder"),
            ([*files, *clips, "--rubric", folder / "rubric.docx"], "is not plain text"),
            (["clips", *files, *clips, "--port", taken.getsockname()[1]], "Choose another --host or --port"),
        ):
            assert message in jobs("rate", "serve", *arguments, code=2).err
    assert list(jobs.folder.glob("ratings*")) == []


def test_the_server_stores_nothing_that_consensus_would_refuse(tmp_path):
    folder = warning_folder(tmp_path / "study", tables=LABELS)  # any word is an event type
    with serve(folder) as server:
        rater = server["R1"]
        turn = rater.task()["id"]
        onset = {"prompt_warranted_now": "A", "compatibility": "briefly", "concern_persists": "ongoing"}
        for span in ([-61, -1], [-1, 1], [-1, -2], [-1], [True, 0]):
            rater.answer(turn, onset | {"onset_interval_s": span}, status=422)
        rater.answer(turn, {"prompt_warranted_now": "A", "onset_interval_s": [-2, -1]}, status=422)
        turn = rater.answer(turn, onset)["queue"][0]["id"]
        for types in (["none", "brake"], ["Nothing", "brake"], ["no reaction"], ["noen"], "brake", [" "]):
            rater.answer(turn, {"event_type": types, "event_onset_s": 1}, status=422)
        for mark in (None, -1, 10.5):
            rater.answer(turn, {"event_type": ["brake"], "event_onset_s": mark}, status=422)
        rater.answer(turn, {"event_type": ["Hard brake"], "event_onset_s": 10})
    assert folder.run("consensus").json()["answers"][0]["read_as"] == "an event"


def test_phase_2_may_change_until_it_is_open_and_an_open_phase_may_not(folder):
    with serve(folder) as server:
        calibrate(server)
    write_manifest(folder, clips=14)
    write_clips(folder, ["prefix", "event"])
    with serve(folder) as server:
        server.owner.order("open", "phase2")
    assert folder.run("consensus").json()["blindness"]["status"] == "enforced"

    write_manifest(folder, clips=13)
    with pytest.raises(InputError, match="phase2 was opened with other items"), serve(folder):
        pass
    done = folder.run("consensus")
    assert statuses(done)["rotation"] == "broken"
    assert "breaks the rule rotation" in done.gates


def test_a_missing_clip_is_named_and_a_swapped_or_stale_one_is_not_shown(folder):
    rows = folder.read("manifest.csv")
    first, second = (folder / f"clips/{row['clip_id']}-prefix.mp4" for row in rows[:2])
    first.unlink()
    with serve(folder) as server:
        assert first.name in server.owner.ask("/api/owner").json()["notices"][0]
        assert server["R1"].state()["left"] == 2  # nor its event, which waits for the prefix
        second.write_bytes(b"what follows the moment")
        refusal = server["R1"].ask(f"/api/tasks/{server['R1'].task()['id']}/video", status=500)
        assert second.name not in refusal.text
    rows[3]["t"] = "5"
    folder.write("manifest.csv", rows)
    with pytest.raises(InputError, match="was cut for another"), serve(folder):
        pass


@pytest.mark.parametrize("seconds", [5, 15])
def test_event_clips_of_another_length_than_the_studys_are_refused(tmp_path, seconds):
    folder = warning_folder(tmp_path / "study", f"{LABELS}clip_after = {seconds}\n")
    with pytest.raises(InputError, match=f"shows 10.0 s after .*clip_after is {seconds}"), serve(folder):
        pass


def test_a_clip_that_its_video_cuts_short_is_served_and_named_to_the_owner(folder):
    record = folder / "clips/records/S1-clip-0003-event.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"duration": 4, "flags": ["ends-early"]}))
    with serve(folder) as server:
        (notice,) = server.owner.ask("/api/owner").json()["notices"]
    assert re.match("1 clips lack a part .*: S1-clip-0003-event.mp4", notice)


def test_a_log_with_clips_that_the_manifest_lacks_asks_for_the_served_manifest(folder):
    with serve(folder) as server:
        server["R1"].work(truly)
    folder.write("manifest.csv", folder.read("manifest.csv")[1:])
    with pytest.raises(InputError, match="the file that `rate serve` was last given"):
        folder.run("consensus")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: [*lines[:4], lines[4].replace('"R1"', '"R2"'), *lines[5:]], "line 5: does not match"),
        (lambda lines: lines[:4] + lines[5:], "line 5: was written as line 6"),
        (lambda lines: lines[1:], "line 1: was written as line 2"),
        (lambda lines: [*lines[:5], *lines[4:]], "line 6: was written as line 5"),
        (lambda lines: [*lines[:4], lines[5], lines[4], *lines[6:]], "line 5: was written as line 6"),
        (lambda lines: [*lines, json.dumps(prefix("R1", "A"))], "has no rating_log"),
        (lambda lines: [*lines[:4], lines[4][:40], *lines[5:]], "line 5: is not a line of JSON"),
    ],
)
def test_an_edited_log_is_refused_at_its_line(finished, tmp_path, damage, message):
    with pytest.raises(MismatchError, match=message):
        consensus_of(finished, tmp_path, damage(finished.lines))


@given(st.data())
def test_a_change_of_any_character_is_refused(finished, data):
    content = "\n".join(finished.lines[:8])
    place = data.draw(st.sampled_from([at for at, letter in enumerate(content) if not letter.isspace()]))
    letter = data.draw(st.sampled_from([letter for letter in '07a"{' if letter != content[place]]))
    with pytest.raises((MismatchError, InputError)):
        read_log((content[:place] + letter + content[place + 1 :]).encode(), "log", family="warning-study")


def test_a_log_saved_with_other_line_ends_is_the_same_log(finished, tmp_path):
    lines = [
        json.dumps(json.loads(line), sort_keys=True, separators=(",", ":")) + "\r" for line in finished.lines
    ]
    done = consensus_of(finished, tmp_path, ["\ufeff" + lines[0], *lines[1:], ""])
    assert done.json()["blindness"] == finished.run("consensus").json()["blindness"]


def test_a_log_without_its_end_is_a_caution_and_beside_its_server_an_error(finished, tmp_path):
    done = consensus_of(finished, tmp_path, finished.lines[:-3])
    assert cautions_of(done)["blindness-log-not-closed"] == {"lines": len(finished.lines) - 3}

    folder = finished.copy(tmp_path / "study")
    (folder / "ratings.jsonl").write_text("\n".join(finished.lines[:-3]))
    with pytest.raises(MismatchError, match=f"the rating server wrote {len(finished.lines)}"):
        folder.run("consensus")
    (folder / "ratings.jsonl").write_text("\n".join(finished.lines)[:-9])
    with pytest.raises(MismatchError, match="ends within this line"):
        folder.run("consensus")


def test_an_order_that_breaks_blindness_is_found_even_under_a_new_chain(finished, tmp_path):
    def records():
        return [json.loads(line) for line in finished.lines]

    swapped = records()
    assert [record[STAMP]["entry"] for record in swapped[2:4]] == ["answer", "shown"]
    swapped[2:4] = swapped[3], swapped[2]
    with pytest.raises(MismatchError, match="line 3: comes before its rater's prefix answer"):
        consensus_of(finished, tmp_path, rechained(swapped))
    del swapped[2][STAMP]["after"]
    assert statuses(consensus_of(finished, tmp_path, rechained(swapped)))["prefix_first"] == "broken"

    changed = records()
    changed.insert(
        3, {**changed[2], "prompt_warranted_now": "Q", STAMP: {**changed[2][STAMP], "replaces": 3}}
    )
    with pytest.raises(MismatchError, match="line 4: changes an answer that was final"):
        consensus_of(finished, tmp_path, rechained(changed))
    del changed[2][STAMP]["final"]
    assert statuses(consensus_of(finished, tmp_path, rechained(changed)))["prefix_final"] == "broken"


def test_another_tools_ratings_still_work_and_are_reported_as_declared(folder):
    clip = folder.read("manifest.csv")[4]["clip_id"]
    own_chain = {"previous": "00", "hash": "11", "notes": '"rating_log": {'}
    done = run(
        folder,
        [prefix("R1", "A", clip, **own_chain), prefix("R2", "S", clip), event("R3", "none", clip=clip)],
    )
    assert done.rows("consensus.csv")[4]["warranted"] == "1"
    assert set(statuses(done).values()) == {"declared"}
    assert (done.json()["blindness"]["status"], done.json()["blindness"]["log"]) == ("declared", None)


def test_the_server_stores_no_typed_state_that_the_validation_would_refuse(tmp_path):
    folder = state_folder(tmp_path / "study")
    open_fields = "{ view_region = [], eyes_vs_head = [], check_kind = [], occlusion = [] }"
    folder.study("resamples = 2\n", f"[state]\nfields = {open_fields}\n")
    others = {"eyes_vs_head": "none", "check_kind": "none", "occlusion": "none"}
    with serve(folder) as server:
        rater = server["R1"]
        turn = rater.task()["id"]
        for word in ("left_miror", "yes", "99", "99.0", "👍"):
            rater.answer(turn, {"view_region": word, **others}, status=422)
        rater.answer(turn, {"view_region": "windscreen", **others})
    readings = {row["answer"]: row["read_as"] for row in folder.run("state-validation").json()["answers"]}
    assert readings == {"windscreen": "no", "none": "no"}


def test_a_state_validation_goes_from_calibration_to_its_report(tmp_path, finished):
    def seen(task):
        is_off = number_of(task) % 2 and (task.rater, number_of(task)) != ("R2", 1)
        return {
            "view_region": "left_mirror" if is_off else "road",
            "eyes_vs_head": "both_off",
            "check_kind": "none",
            "occlusion": "none",
        }

    folder = state_folder(tmp_path / "study")
    with serve(folder) as server:
        assert server["R1"].task()["video"]["pauses"]
        for rater in ("R1", "R2", "R3", "R4", "owner"):
            server[rater].work(seen)
        assert server["ADJ"].task()["context"] == ["View region: raters said " + "left mirror, " * 4 + "road"]
        server.owner.order("open", "main")
        server.everyone_works(seen)
        kappa = server.owner.order("close")["agreement"][0]

    done = folder.run("state-validation")
    assert list(statuses(done).values()) == ["enforced"] * 4
    assert done.rows("waiting.csv") == []
    main = [row for row in done.json()["results"] if (row["regime"], row["variant"]) == ("pooled", "main")]
    found = {row["estimand"]: row["estimate"] for row in main if row["definition"] == "off_road"}
    assert (found["precision"], found["recall"], found["kappa"]) == (1, 1, pytest.approx(kappa["value"]))
    with pytest.raises(InputError, match="is the log of a 'warning-study' study"):
        folder.run("state-validation", ratings=finished / "ratings.jsonl")
