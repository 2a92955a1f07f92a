"""The rating server with a study of no family: links, retries, restarts, other sites and a failing disk."""

import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from jobs.rating.log.reading import read_log
from jobs.rating.web.server import address_of, open_desk
from services.errors import InputError, MismatchError
from tests.rating.pictures import Colours, png, truly
from tests.support.rating import Person, serving


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ratings.jsonl"


@pytest.fixture
def server(path):
    with serving(Colours(), path) as server:
        yield server


def stored(path):
    return read_log(path.read_bytes(), "log", family="colours").answers


def wrongly(task):
    return {"colour": "green" if task.item == "item-red" else "red"}


def test_a_rater_gets_their_picture_and_nobody_else_does(server):
    turn = server["ann"].task()["id"]
    picture = f"/api/tasks/{turn}/pictures/0"
    assert server["ann"].ask(picture).content == png(truly(server.task(turn))["colour"])
    for other in (server["bob"], server["judge"]):
        other.ask(picture, status=404)
        other.answer(turn, {"colour": "red"}, status=404)
    for stranger in (server.owner, Person(server, "#wrong")):
        stranger.ask(picture, status=401)
    for absent in ("pictures/1", "pictures/-1", "video", "frames"):
        server["ann"].ask(f"/api/tasks/{turn}/{absent}", status=404)
    assert turn not in server["bob"].ask("/api/queue").text


def test_a_raters_link_does_not_open_the_owners_page(server, path):
    before = path.read_bytes()
    server["ann"].ask("/api/owner", status=401)
    server["ann"].order("close", status=401)
    assert server.http.get("/api/owner").status_code == 401
    assert path.read_bytes() == before


def test_a_revoked_link_stays_dead_and_its_successor_resumes(path):
    with serving(Colours(), path) as server:
        old = server["ann"]
        due = old.work(truly, at_most=1)["queue"]
        people = server.owner.order("revoke", "ann")["people"]
        assert people[0] == {"name": "ann", "done": 1, "left": 3, "link": None}
        old.ask("/api/queue", status=401)
        old.ask(f"/api/tasks/{due[0]['id']}/pictures/0", status=401)
        old.answer(due[0]["id"], {"colour": "red"}, status=401)
        link = server.owner.order("issue", "ann")["people"][0]["link"]
        server.owner.order("revoke", "nobody", status=409)
    with serving(Colours(), path) as server:
        Person(server, old.link).ask("/api/queue", status=401)
        assert Person(server, link).state()["queue"] == due
    for token in (old.token, link.partition("#")[2], server.owner.token):
        assert token not in path.read_text()


def test_the_same_answer_sent_many_times_at_once_is_stored_once(server, path):
    ann = server["ann"]
    turn = ann.task()["id"]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: ann.answer(turn, {"colour": "red"}), range(6)))
    assert {reply["done"] for reply in replies} == {1}
    assert "first answer stands" in ann.answer(turn, {"colour": "blue"}, status=409)["error"]
    assert path.read_text().count('"entry": "answer"') == 1
    assert stored(path)[0].values == {"colour": "red"}


def test_only_the_latest_answer_can_be_corrected_and_only_from_its_latest_version(server, path):
    ann = server["ann"]
    first = ann.work(wrongly, at_most=1)["previous"]
    ann.answer(first["id"], {"colour": "yellow"}, corrects=first["corrects"])
    ann.answer(first["id"], {"colour": "yellow"}, corrects=first["corrects"])  # a retry
    ann.answer(first["id"], {"colour": "blue"}, corrects=first["corrects"], status=409)  # a stale tab
    corrected = ann.state()["previous"]
    ann.work(truly, at_most=1)
    ann.answer(first["id"], {"colour": "blue"}, corrects=corrected["corrects"], status=409)
    ann.ask(f"/api/tasks/{first['id']}/pictures/0", status=404)
    assert [answer.values for answer in stored(path)][:-1] == [{"colour": "yellow"}]


def test_a_correction_withdraws_its_dispute_and_a_ruling_ends_corrections(server):
    server["ann"].work(truly)
    previous = server["bob"].work(wrongly, at_most=1)["previous"]
    dispute = server["judge"].task()
    server["bob"].answer(previous["id"], truly(server.task(previous["id"])), corrects=previous["corrects"])
    assert server["judge"].task() is None
    server["judge"].answer(dispute["id"], {"colour": "red"}, status=404)

    previous = server["bob"].work(wrongly, at_most=1)["previous"]
    assert server["judge"].work(truly)["done"] == 1
    server["bob"].answer(previous["id"], {"colour": "yellow"}, corrects=previous["corrects"], status=409)


def test_a_restart_keeps_links_order_and_state_and_adds_no_line(path):
    def states(server):
        return {name: (server[name].token, server[name].state()) for name in ("ann", "bob", "judge")}

    with serving(Colours(), path) as server:
        server["ann"].work(truly)
        server["bob"].work(wrongly, at_most=3)
        server["judge"].work(truly, at_most=1)
        server.owner.order("rubric", "Teal is green.")
        before = states(server), server.owner.token, path.read_bytes()
    with serving(Colours(), path) as server:
        assert (states(server), server.owner.token, path.read_bytes()) == before
        assert server["judge"].state()["left"] == 2


def test_a_line_that_a_crash_cut_short_is_set_aside_and_a_lost_one_is_refused(path):
    with serving(Colours(), path) as server:
        server["ann"].work(truly, at_most=2)
    whole = path.read_bytes()
    for damaged in (whole + b'{"item": "item-r', whole.rstrip()):
        path.write_bytes(damaged)
        with open_desk(Colours(), path):
            assert path.read_bytes() == whole

    path.write_bytes(whole.replace(b"\n", b"\r"))
    with open_desk(Colours(), path) as desk:
        assert len(desk.log.answers) == 2

    for cut in (b"".join(whole.splitlines(keepends=True)[:-1]), whole[:-20], b""):
        path.write_bytes(cut)
        with pytest.raises(MismatchError, match="but the rating server wrote 4"), open_desk(Colours(), path):
            pass
        assert path.read_bytes() == cut


def test_a_second_server_another_study_and_another_tools_file_are_refused(path):
    with open_desk(Colours(), path):  # noqa: SIM117
        with pytest.raises(InputError, match="another `rate serve`"), open_desk(Colours(), path):
            pass
    with pytest.raises(InputError, match="opened with other items"), open_desk(Colours(["ann", "cy"]), path):
        pass
    other = path.with_name("old.jsonl")
    other.write_text('{"clip_id": "c1"}')
    with pytest.raises(InputError, match="left as it is"), open_desk(Colours(), other):
        pass
    assert other.read_text() == '{"clip_id": "c1"}'


def test_an_answer_is_flushed_before_it_is_acknowledged(server, path):
    ann = server["ann"]
    turn = ann.task()["id"]
    flushed = []
    with mock.patch.object(os, "fsync", lambda _: flushed.append(len(stored(path)))):
        ann.answer(turn, {"colour": "red"})
    assert flushed == [1]

    turn = ann.task()["id"]
    with mock.patch.object(os, "fsync", side_effect=OSError(errno.EIO, "Input/output error")):
        ann.answer(turn, {"colour": "red"}, status=503)
    assert "Start the server again" in ann.answer(turn, {"colour": "red"}, status=503)["error"]


def test_a_full_disk_leaves_no_half_line_and_the_retry_succeeds(server, path):
    file = server.desk.writer._file

    def write_half(line):
        file.write(line[:30])
        raise OSError(errno.ENOSPC, "No space left on device")

    turn = server["ann"].task()["id"]
    with mock.patch.object(server.desk.writer, "_file", mock.Mock(wraps=file, write=write_half)):
        assert "No space" in server["ann"].answer(turn, {"colour": "red"}, status=503)["error"]
    assert stored(path) == []
    server["ann"].answer(turn, {"colour": "red"})
    assert len(stored(path)) == 1


def test_other_sites_cannot_post_even_with_a_token(server, path):
    ann = server["ann"]
    target = f"/api/tasks/{ann.task()['id']}/answer"
    body = {"values": {"colour": "red"}}
    for headers in ({"Origin": "http://other.test"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
        ann.ask(target, body, status=403, **headers)
    ann.ask(target, body, status=403, Host="other.test", Origin="http://other.test")
    ann.ask("/", status=403, Host="[")
    assert server.http.post(target, data={"colour": "red"}).status_code == 401
    assert "access-control-allow-origin" not in server.http.options(target).headers
    assert stored(path) == []

    headers = ann.ask(target, body, Origin=server.url).headers
    assert (headers["referrer-policy"], headers["cache-control"]) == ("no-referrer", "no-store")
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "set-cookie" not in headers


def test_bad_answers_are_refused_and_store_nothing(server, path):
    ann = server["ann"]
    turn = ann.task()["id"]
    red = {"colour": "red"}
    for values in ({}, {"colour": "teal"}, {"colour": ["red"]}, red | {"rater": "bob"}, red | {"notes": 1}):
        ann.answer(turn, values, status=422)
    ann.answer(turn, red | {"notes": "x" * 2001}, status=422)
    ann.answer(turn, red | {"notes": "x" * 70_000}, status=413)
    headers = {"Authorization": f"Bearer {ann.token}"}
    half_a_letter = json.dumps({"values": red | {"notes": "\ud800"}})
    for body in ("", "[]", "[" * 5000, '{"values": 1}', half_a_letter):
        assert server.http.post(f"/api/tasks/{turn}/answer", content=body, headers=headers).status_code == 400
    assert stored(path) == []

    text = 'a\nb\u2028"rating_log": {"entry": "close"}\x00'
    ann.answer(turn, red | {"notes": text})
    assert stored(path)[0].values["notes"] == text


def test_a_closed_study_takes_nothing_more(server, path):
    turn = server["ann"].task()["id"]
    server.owner.order("close")
    server["ann"].answer(turn, {"colour": "red"}, status=404)
    server.owner.order("rubric", "Late", status=409)
    assert server["ann"].state()["status"] == "closed"
    assert read_log(path.read_bytes(), "log", family="colours").is_closed


def test_links_begin_with_an_address_that_raters_can_use():
    assert address_of("::1", 80, None) == "http://[::1]:80"
    assert address_of("0.0.0.0", 80, "https://Rating.example/") == "https://rating.example"
    for url in (None, "rating.example", "http://rating.example/study", "http://a:b"):
        with pytest.raises(InputError, match="--url"):
            address_of("0.0.0.0", 80, url)
