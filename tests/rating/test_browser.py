"""The pages in Chromium, on the demo's study and its real clips."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from jobs.demo.rating import AFTERWARDS, SERVE, demo_fleet
from jobs.demo.study_folder import queued, read_rows
from jobs.rating.log.reading import read_log
from jobs.warning_study.serving.describing import describe_study
from tests.rating.pictures import Colours
from tests.support.rating import serving
from tests.support.servers import free_port

PHONE = {"viewport": {"width": 390, "height": 750}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"
expect.set_options(timeout=60_000)


@pytest.fixture
def visit(browser):
    """Opens a link in a browser of its own. No page may have a script error, or ask any other address."""
    faults = []
    with ExitStack() as stack:

        def visit(link, plays=False, **device):
            context = stack.enter_context(
                browser.new_context(**{"viewport": {"width": 820, "height": 560}} | device)
            )
            if not plays:  # as where a browser waits for a tap. Playing with no GPU is most of a test's cost
                context.add_init_script("HTMLMediaElement.prototype.play = () => Promise.reject()")
            context.set_default_timeout(60_000)
            address, token = re.fullmatch(r"(http://[^/]+).*#(\w+)", link).groups()

            def check(request):
                if (
                    not request.url.startswith((address, "blob:", "data:"))
                    or token in request.url.split("#")[0]
                ):
                    faults.append(request.url)

            context.on("request", check)
            context.on("weberror", lambda error: faults.append(error.error))
            context.on("dialog", lambda dialog: dialog.accept())
            page = context.new_page()
            page.goto(link)
            return page

        yield visit
    assert faults == []


def ready(page, other_than=None):
    """The id of the task on show once its media has loaded, or None if the page has nothing to rate."""
    script = """(earlier) => {
        if (!idle.hidden) return "idle";
        return !task.hidden && !store.disabled && task.dataset.id !== earlier && task.dataset.id;
    }"""
    found = page.wait_for_function(script, arg=other_than).json_value()
    return None if found == "idle" else found


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def go_to(page, seconds):
    """Drag the slider to this time of the clip's own clock."""
    page.locator("input[type=range]").evaluate(
        "(slider, to) => { slider.value = to; slider.oninput() }", seconds
    )


def rate_by_keys(page, kind, ahead):
    """`ahead` is the seconds from the moment to the onset of the clip's hazard, if it has one."""
    if kind == "prefix":
        if ahead is None or ahead > 0:
            press(page, "d")
        else:
            go_to(page, 10 + ahead + 0.01)
            press(page, "i", "ArrowRight", "o", "a", "3", "1")
    elif ahead is None:
        press(page, "1")
    elif ahead <= 0:
        press(page, "2", "ArrowDown", "ArrowDown", "2")
    else:
        go_to(page, 1 + ahead + 0.01)
        press(page, "2", "i")


def test_the_demo_prints_a_link_for_everyone_and_serves_the_registered_queues(demo):
    jobs, printed = demo
    links = dict(line.rsplit(maxsplit=1) for line in printed[-1].splitlines())
    assert list(links) == ["The owner's page", "R1", "R2", "R3", "owner", "ADJ"]
    assert len({re.fullmatch(r"http://127.0.0.1:8765/\w*#(\w{32})", link)[1] for link in links.values()}) == 6

    folder = jobs.folder
    study = describe_study(folder / "study.toml", folder / "sample/manifest.csv", folder / "clips")
    served = [task.key for batch in study.batches for task in batch.tasks if task.media]
    registered = [(rater, clip["clip_id"], task) for rater, clip, task in queued(folder / "sample")]
    assert sorted(served) == sorted(registered)


def test_three_raters_and_an_adjudicator_go_from_calibration_to_a_published_report(demo, visit):
    jobs, printed = demo
    folder = jobs.folder
    fleet = demo_fleet()
    clips = {row["clip_id"]: row for row in read_rows(folder / "sample/manifest.csv")}
    onsets = {name: fleet.onset(clip["route"], float(clip["t"])) for name, clip in clips.items()}
    study = describe_study(folder / "study.toml", folder / "sample/manifest.csv", folder / "clips")
    unsure = next(task for task in study.batches[1].tasks if (task.rater, task.kind) == ("R2", "prefix"))

    with serving(study, folder / "ratings.jsonl") as server:
        links = dict(
            line.rsplit(maxsplit=1)
            for line in printed[-1].replace("http://127.0.0.1:8765", server.url).splitlines()
        )
        owner = visit(links.pop("The owner's page"))
        page = visit(links["R1"])

        def work(name):
            with page.expect_event("load"):  # another link in the same tab reloads the page
                page.evaluate("link => { location.href = link }", links[name])
            turn = None
            while turn := ready(page, turn):
                task = server.task(turn)
                assert task.rater == name
                onset = onsets[task.item]
                if task is unsure:
                    page.get_by_label("Notes for the owner").fill(MARKUP)
                    press(page, "Escape", "q")
                else:
                    rate_by_keys(
                        page, task.kind, None if onset is None else onset - float(clips[task.item]["t"])
                    )
                if name == "ADJ":
                    expect(page.locator("#context")).to_contain_text("A rater said: Q: unsure")
                    assert not re.search(r"R[123]|bold", page.locator("body").inner_text())
                press(page, "Enter")

        expect(owner.get_by_role("button", name="Open phase1")).to_be_disabled()
        work("owner")
        for step in ("Open phase1", "Open phase2", None):
            for name in ("R1", "R2", "R3"):
                work(name)
            if step:
                owner.reload()
                owner.get_by_role("button", name=step).click()
                expect(owner.get_by_role("button", name=step)).to_have_count(0)
        work("ADJ")
        owner.reload()
        owner.get_by_role("button", name="Close the study").click()
        expect(owner.locator("#step")).to_contain_text("The study is closed")
        expect(owner.locator("#notes")).to_contain_text(MARKUP)
        assert owner.locator("#notes img, #notes b").count() == 0
        head = owner.locator("#log code").inner_text()

    consensus, results = (jobs(*arguments, "--json").json() for arguments in AFTERWARDS)
    assert (consensus["blindness"]["status"], consensus["blindness"]["log"]["head"]) == ("enforced", head)
    labels = read_rows(folder / "consensus/consensus.csv")
    assert [row["clip_id"] for row in labels if row["prefix_status"] == "adjudicated"] == [unsure.item]
    assert sum(onset is not None for onset in onsets.values()) >= 4
    for row in labels:
        onset = onsets[row["clip_id"]]
        assert row["event"] == str(int(onset is not None))
        assert onset is None or float(row["onset"]) == pytest.approx(onset, abs=0.002)
    assert any(row["estimand"] == "event_recall" and row["estimate"] for row in results["results"])
    assert (folder / "results/report.html").is_file()
    jobs("verify", "consensus", "--recompute")


def test_a_kill_a_lost_reply_a_double_click_and_two_tabs_lose_and_double_nothing(demo, visit, tmp_path):
    jobs, _ = demo
    path = tmp_path / "ratings.jsonl"
    command = [*SERVE, "--ratings", path, "--port", free_port()]
    link = re.search(r"R1 +(\S+)", jobs(*command, "--links").out)[1]

    def start(stack):
        process = stack.enter_context(jobs.start(*command))
        stack.callback(process.kill)
        assert "Serving at" in process.stderr.readline()
        return process

    def answers():
        return [line for line in path.read_text().splitlines() if '"entry": "answer"' in line]

    with ExitStack() as stack:
        process = start(stack)
        page = visit(link)
        first = ready(page)
        other_tab = page.context.new_page()
        other_tab.goto(link)
        assert ready(other_tab) == first

        # The server stores the answer, and its reply is lost.
        page.route("**/answer", lambda route: route.fetch() and route.abort(), times=1)
        press(page, "d")
        page.locator("#store").dblclick()
        second = ready(page, first)
        press(other_tab, "a", "Enter")
        expect(other_tab.locator("#message")).to_contain_text("your first answer stands")
        assert ready(other_tab, first) == second
        other_tab.close()
        assert len(answers()) == 1

        press(page, "1")
        page.reload()
        assert ready(page) == second
        expect(page.locator("[aria-pressed=true]")).to_contain_text("none")
        process.kill()
        assert link.partition("#")[2] not in "".join(process.communicate())
        press(page, "Enter")
        expect(page.locator("#message")).to_contain_text("Trying again")
        start(stack)
        third = ready(page, second)
        assert len(answers()) == 2

        press(page, "Shift+Backspace")
        assert ready(page, third) == second
        press(page, "4", "Enter")
        assert ready(page, second) == third
    log = read_log(path.read_bytes(), "log", family="warning-study")
    assert [answer.values for answer in log.answers] == [
        {"prompt_warranted_now": "D"},
        {"event_type": ["unsure"]},
    ]


def test_on_a_phone_a_state_window_pauses_once_at_its_moment(demo, visit, tmp_path):
    jobs, _ = demo
    rows = read_rows(jobs.folder / "sample/manifest.csv")[:2]
    lines = [
        f"w{place},manual,car,{row['route']},{row['t']},on|straight,0.5,on" for place, row in enumerate(rows)
    ]
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("\n".join(["clip_id,regime,device,route,t,cell,pi,state", *lines]))
    jobs("rate", "render", "--manifest", manifest, "--videos", "videos.csv", "--out", tmp_path / "clips")

    study = describe_study(jobs.folder / "study.toml", manifest, tmp_path / "clips")
    with serving(study, tmp_path / "ratings.jsonl") as server:
        page = visit(server["R2"].link, plays=True, **PHONE)
        first = ready(page)
        video = page.locator("video")
        page.wait_for_function(
            "() => { const v = document.querySelector('video'); return v.paused && v.currentTime }"
        )
        assert video.evaluate("video => video.currentTime") == pytest.approx(3, abs=0.01)
        expect(page.locator(".clock")).to_have_text("the moment")
        page.get_by_role("button", name="− frame").tap()
        expect(page.locator(".clock")).to_have_text("−0.10 s")
        page.get_by_role("button", name="Play", exact=True).tap()
        page.wait_for_function("() => document.querySelector('video').ended")

        page.locator("#store").tap()
        expect(page.locator("#fault")).to_contain_text("View region")
        for field in ("view_region", "eyes_vs_head", "check_kind", "occlusion"):
            page.locator(f"[name={field}] button").first.tap()
        assert fits(page)
        # The next clip is here already.
        assert (
            page.evaluate(
                "performance.getEntriesByType('resource').filter(r => r.name.endsWith('/video')).length"
            )
            == 2
        )
        page.locator("#store").tap()
        assert ready(page, first)
        assert server.desk.log.answers[0].values["view_region"] == "road"


def test_pictures_are_rated_text_stays_text_and_a_revoked_link_says_so(visit, tmp_path):
    study = Colours(["ann", MARKUP])
    study.rubric = MARKUP
    with serving(study, tmp_path / "ratings.jsonl") as server:
        owner = visit(server.owner.link, **PHONE)
        owner.get_by_label("Add to the rubric").fill(f"More {MARKUP}")
        owner.get_by_role("button", name="Add").tap()
        expect(owner.locator("#rubric")).to_contain_text(f"More {MARKUP}")
        assert fits(owner)

        page = visit(server["ann"].link)
        first = ready(page)
        expect(page.locator("#rubric")).to_contain_text(f"More {MARKUP}")
        assert (page.locator("img").count(), page.locator("b").count(), owner.locator("img, b").count()) == (
            1,
            0,
            0,
        )
        press(page, "3", "Enter")
        ready(page, first)
        owner.get_by_role("row", name="ann").get_by_role("button", name="Revoke").tap()
        expect(owner.get_by_role("button", name="New link")).to_be_visible()
        press(page, "1", "Enter")
        expect(page.locator("#idle")).to_contain_text("This link does not work")
        assert [answer.values for answer in server.desk.log.answers] == [{"colour": "blue"}]
