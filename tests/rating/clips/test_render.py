"""`rate render`. Every frame of the videos shows its own number, so a clip's pixels say where it is from."""

import csv
import shutil
import sys
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.rating.clips import read_clip
from jobs.rating.clips.cuts import Cut
from jobs.rating.clips.rendering import render_clips
from jobs.rating.clips.videos import Camera, Video
from tests.support.program import snapshot_of
from tests.support.videos import HEIGHT, WIDTH, frame_number, frame_numbers, numbered_frame, write_videos

EVEN = list(range(0, 30_000, 200))
UNEVEN = np.cumsum([0, *np.random.default_rng(0).choice([17, 33, 40, 120, 500], 200)]).tolist()


def film(path, times=EVEN, *, first=0, offset=0, codec="libx264", draw=numbered_frame, prepare=None, **file):
    """A video with B-frames, whose frame at `time` milliseconds shows the number `first + time`."""
    with av.open(str(path), "w", **file) as container:
        options = {"preset": "superfast", "g": "20", "bf": "3", "x264-params": "b-adapt=0:open-gop=1"}
        stream = container.add_stream(codec, rate=5, options=options if codec == "libx264" else {})
        stream.width, stream.height = draw(0).width, draw(0).height
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.thread_count = 1
        stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(container, stream)
        for time in times:
            frame = draw(first + time)
            frame.pts, frame.time_base = time + offset, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def numbers(path):
    return [number for _, number in frame_numbers(path)]


def greys(path):
    with av.open(str(path)) as file:
        return [frame.to_ndarray(format="gray") for frame in file.decode(video=0)]


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    film(folder / "even.mp4", container_options={"movflags": "+faststart"})
    for suffix in ("mp4", "mkv", "ts"):
        film(folder / f"uneven.{suffix}", UNEVEN, offset=7000)
    return folder


@pytest.fixture
def render(jobs, tmp_path, films):
    shutil.copy(films / "even.mp4", tmp_path)

    def run(manifest, videos="route,file\nr1,even.mp4", *flags, code=0):
        header = "" if manifest.startswith("clip_id") else "clip_id,route,t\n"
        (tmp_path / "m.csv").write_text(f"{header}{manifest}\n")
        (tmp_path / "v.csv").write_text(f"{videos}\n")
        files = ["--manifest", "m.csv", "--videos", "v.csv", "--out", "clips"]
        return jobs("rate", "render", *files, "--workers=1", *flags, code=code)

    return run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "clips"


def test_a_prefix_ends_at_t_and_an_event_holds_frame_t_for_a_second(render, out):
    render("c1,r1,15")

    assert numbers(out / "c1-prefix.mp4") == list(range(5000, 15_001, 200))
    event = frame_numbers(out / "c1-event.mp4")
    assert {number for time, number in event if time <= 1} == {15_000}
    assert [(round(time * 1000), number) for time, number in event if time > 1] == [
        (number - 14_000, number) for number in range(15_200, 25_001, 200)
    ]
    record = read_clip(out, "c1", "event")
    assert (record.anchor, record.hold, record.duration, record.flags) == (1, 1, 11.2, [])
    assert record.frame_times[:3] == [0, 1.2, 1.4]
    prefix = read_clip(out, "c1", "prefix")
    assert (prefix.anchor, prefix.hold) == (10, 0)


def test_a_picture_that_begins_after_the_sound_needs_its_start(render, out, tmp_path):
    def with_sound(container, _):
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence))

    film(tmp_path / "late.mkv", EVEN[3:20], prepare=with_sound)

    assert "give it the `start` 0.600" in render("c1,r1,2", "route,file\nr1,late.mkv", code=2).err
    render("c1,r1,2", "route,file,start\nr1,late.mkv,0.600")
    assert numbers(out / "c1-prefix.mp4")[-1] == 2000


def test_a_state_window_is_the_manifests_own_or_else_from_three_before_to_one_after(render, out):
    render("clip_id,set,route,t\nc1,state,r1,15")
    assert numbers(out / "c1-state.mp4") == list(range(12_000, 16_001, 200))
    assert read_clip(out, "c1", "state").anchor == 3

    render("clip_id,set,route,t,clip_start,clip_end\nc1,state,r1,15,14,17")
    assert numbers(out / "c1-state.mp4") == list(range(14_000, 17_001, 200))
    assert [path.name for path in out.glob("*.mp4")] == ["c1-state.mp4"]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@settings(max_examples=10)
@given(frame=st.integers(30, 190), nudge=st.sampled_from([-1, 0, 1, 9]))
def test_a_prefix_holds_every_frame_up_to_t_and_none_after_at_a_varying_rate(
    films, tmp_path_factory, suffix, frame, nudge
):
    folder = tmp_path_factory.mktemp("clips")
    t = UNEVEN[frame] + nudge
    cut = Cut(clip_id="c", task="prefix", route="r", t=100 + t / 1000, before=2)
    camera = Camera(name="", videos=[Video(path=films / f"uneven.{suffix}", start=100_000_000)])

    rendering = render_clips([cut], {"r": [camera]}, folder)

    assert not rendering.problems
    shown = [time for time, following in pairwise(UNEVEN) if time <= t and following > t - 2000]
    times, found = zip(*frame_numbers(folder / cut.file), strict=True)
    assert list(found) == shown
    assert times == pytest.approx([max(0, time - t + 2000) / 1000 for time in shown], abs=1e-4)
    assert rendering.clips[cut.file].frame_times == pytest.approx(times, abs=1e-5)


def test_a_clip_is_plain_h264_with_its_index_first_and_says_nothing_of_its_source(render, tmp_path, out):
    def label(container, stream):
        container.metadata.update(title="route-north", creation_time="2024-05-06T07:08:09Z", comment="dev77")
        stream.metadata["handler_name"] = "dev77"
        sound = container.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence))

    film(tmp_path / "dev77.mov", EVEN[:20], prepare=label)
    render("c1,route-north,2", "route,file\nroute-north,dev77.mov")

    for content in snapshot_of(out).values():
        assert not any(word in content for word in (b"route-north", b"dev77", b"2024-05"))
    content = (out / "c1-event.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(str(out / "c1-event.mp4")) as file:
        (stream,) = file.streams
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        assert "creation_time" not in file.metadata | stream.metadata
        assert file.duration / 1e6 == pytest.approx(read_clip(out, "c1", "event").duration, abs=1e-3)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_or_mirrored_video_is_shown_upright(render, tmp_path, out, degrees, mirrored):
    def stored(number):
        upright = numbered_frame(number).to_ndarray(format="gray")
        pixels = np.rot90(np.fliplr(upright) if mirrored else upright, -degrees // 90)
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="gray")

    def turn(_, stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    film(tmp_path / "phone.mp4", EVEN[:5], draw=stored, prepare=turn)
    render("c1,r1,0.6", "route,file\nr1,phone.mp4", "--task", "prefix")

    assert greys(out / "c1-prefix.mp4")[0].shape == (HEIGHT, WIDTH)
    assert numbers(out / "c1-prefix.mp4") == [0, 200, 400, 600]


def test_full_range_video_with_wide_pixels_keeps_its_shades_and_its_shape(render, tmp_path, out):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    film(tmp_path / "old.mov", EVEN[:5], codec="mjpeg", prepare=widen)
    render("c1,r1,0.6", "route,file\nr1,old.mov", "--task", "prefix", "--height", "81")

    picture = greys(out / "c1-prefix.mp4")[0]
    assert picture.shape == (80, 288)
    assert picture[-5, 5] == pytest.approx(greys(tmp_path / "old.mov")[0][-5, 5], abs=3)


def test_a_clip_runs_across_files_and_a_later_file_takes_over(render, tmp_path, out):
    film(tmp_path / "a.mp4", EVEN[:25])
    film(tmp_path / "b.mp4", EVEN[:25], first=5100)
    film(tmp_path / "c.mp4", EVEN[:25], first=8000)
    videos = "Route;File;Start time\nr1;c.mp4;8\nr1;a.mp4;0\nr1;b.mp4;5,1\nr1;absent.mp4;60"
    render("c1,r1,10\nc2,r1,5.05", videos, "--event-seconds", "1")

    expected = [*range(0, 5000, 200), *range(5100, 8000, 200), *range(8000, 10_001, 200)]
    assert numbers(out / "c1-prefix.mp4") == expected
    assert read_clip(out, "c1", "prefix").flags == []
    assert numbers(out / "c2-event.mp4")[4:6] == [4800, 5100]


def test_a_break_between_files_is_black_and_flagged_and_has_no_frame_t(render, tmp_path, out):
    film(tmp_path / "a.mp4", EVEN[:10], first=1000)
    film(tmp_path / "b.mp4", EVEN[:10], first=6000)
    done = render("c1,r1,7\nc2,r1,4", "route,file,start\nr1,a.mp4,1\nr1,b.mp4,6", "--task=prefix", code=2)

    assert read_clip(out, "c1", "prefix").flags == ["gap", "starts-late"]
    assert greys(out / "c1-prefix.mp4")[10].max() < 10
    assert "c2-prefix.mp4: route 'r1' has no video at t = 4 s" in done.err


def test_cameras_stand_side_by_side_each_on_its_own_clock(render, tmp_path, out):
    film(tmp_path / "driver.mp4", range(0, 6000, 300), first=10_050)
    videos = "route,file,camera,start\nr1,even.mp4,road,0\nr1,driver.mp4,Driver,10.05"
    render("c1,r1,12.2", videos, "--task", "prefix", "--prefix-seconds", "1")

    pictures = greys(out / "c1-prefix.mp4")
    pairs = [(frame_number(each[:, :WIDTH]), frame_number(each[:, WIDTH:])) for each in pictures]
    assert pairs[0] == (11_200, 10_950)
    assert pairs[-1] == (12_200, 12_150)

    render("c1,r1,12.2", videos, "--task", "prefix", "--prefix-seconds", "1", "--camera", "driver")
    assert numbers(out / "c1-prefix.mp4") == [10_950, 11_250, 11_550, 11_850, 12_150]


@pytest.mark.parametrize("name", ["raw.h264", "old.avi"])
def test_a_video_with_no_true_times_needs_its_rate(render, tmp_path, out, name):
    film(tmp_path / name, EVEN[:30])
    assert "column `fps`" in render("c1,r1,4.1", f"route,file\nr1,{name}", code=2).err

    render("c1,r1,4.1", f"route,file,fps\nr1,{name},5", "--task", "prefix")
    assert numbers(out / "c1-prefix.mp4") == EVEN[:21]


def test_a_clip_that_its_videos_ends_cut_short_is_flagged(render, out):
    done = render("c1,r1,4\nc2,r1,26\nc3,r1,20")

    with (out / "clips.csv").open() as file:
        flags = {row["file"]: row["flags"] for row in csv.DictReader(file) if row["flags"]}
    assert flags == {"c1-prefix.mp4": "starts-late", "c2-event.mp4": "ends-early"}
    assert "c1-prefix.mp4 is cut short" in done.err
    assert read_clip(out, "c1", "prefix").anchor == 4
    assert numbers(out / "c2-event.mp4")[-1] == 29_800


def test_missing_and_damaged_videos_are_named_and_the_other_clips_rendered(render, tmp_path, out):
    whole = (tmp_path / "even.mp4").read_bytes()
    middle = len(whole) // 2
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "half.mp4").write_bytes(whole[:middle])
    (tmp_path / "holed.mp4").write_bytes(whole[:middle] + bytes(300) + whole[middle + 300 :])
    routes = ["even", "absent", "text", "half", "holed"]
    manifest = "\n".join(f"c{number},{route},19" for number, route in enumerate([*routes, "evan"]))
    videos = "route,file\n" + "\n".join(f"{route},{route}.mp4" for route in routes)

    done = render(manifest + "\nc6,even,31", videos, "--task", "prefix", code=2)

    lines = {line.removeprefix("error:").strip()[:2]: line for line in done.err.splitlines()}
    assert "absent.mp4 is missing" in lines["c1"]
    assert all("is damaged" in lines[clip] for clip in ("c2", "c3", "c4"))
    assert "Did you mean 'even'?" in lines["c5"]
    assert "no video at t = 31 s" in lines["c6"]
    assert [path.name for path in out.rglob("*.mp4")] == ["c0-prefix.mp4"]


def test_the_same_command_renders_only_what_is_lacking_or_has_changed(render, tmp_path, out):
    manifest = "c1,r1,12\nc2,r1,15"
    flags = ["route,file\nr1,even.mp4", "--prefix-seconds=1", "--event-seconds=1"]
    render(manifest, *flags)
    first = snapshot_of(out)
    assert "0 rendered, 4 already there" in render(manifest, *flags).out

    (out / "c1-event.mp4").unlink()
    (out / "c2-event.mp4").write_bytes(b"cut off")
    (out / "records/c1-prefix.json").write_text("{")
    assert "3 rendered, 1 already there" in render(manifest, *flags).out
    assert snapshot_of(out) == first

    film(tmp_path / "even.mp4", EVEN[:90], first=1)
    render("c1,r1,12\nc2,r1,99", *flags, code=2)
    assert numbers(out / "c1-prefix.mp4")[-1] == 12_001
    assert not (out / "c2-prefix.mp4").exists()  # it showed another moment


def test_the_bytes_do_not_depend_on_what_lay_in_memory(render, out):
    random = np.random.default_rng(0)
    renderings = []
    for _ in range(8):
        for_the_heap = [random.integers(-3, 4, size, np.int16) for size in random.integers(100, 60_000, 400)]
        del for_the_heap[::2]
        render("c1,r1,12\nc2,r1,15", "route,file\nr1,even.mp4", "--prefix-seconds=1", "--event-seconds=1")
        renderings.append(snapshot_of(out))
        shutil.rmtree(out)
    assert all(rendering == renderings[0] for rendering in renderings)


def test_a_pool_of_processes_writes_the_same_bytes(render, out):
    arguments = ["c1,r1,12\nc2,r1,99", "route,file\nr1,even.mp4", "--prefix-seconds=1", "--event-seconds=1"]
    render(*arguments, code=2)
    alone = snapshot_of(out)
    shutil.rmtree(out)

    assert "c2-event.mp4: route 'r1' has no video" in render(*arguments, "--workers=2", code=2).err
    assert snapshot_of(out) == alone


@pytest.mark.parametrize(
    ("manifest", "videos", "flags", "message"),
    [
        ("../c1,r1,12", "route,file\nr1,a", [], "row 2, column clip_id: '../c1' cannot name a file"),
        ("c1,r1,12\nC1,r1,13", "route,file\nr1,a", [], "is listed twice"),
        ("r1_12,r1,12", "route,file\nr1,a", [], "holds the clip's route"),
        ("c1,r1,12", "route,file\nr1,a\nr1,b", [], "row 3, column file: 'b' has the same route"),
        ("c1,r1,12", "route,file,start\nr1,a,0\nR1,b,60", [], "is spelled otherwise"),
        ("c1,7,12", "route,file,start\n7,a,0\n7.0,b,60", [], "has both '7' and '7.0'"),
        ("c1,r1,12", "route,file,start\nr1,a,\nr1,b,60", [], "another file of its route has a start"),
        ("c1,r1,12", "route,file,offset\nr1,a,5", [], "call it `start`"),
        ("c1,r1,12", "route,file,start\nr1,a,09:30:00", [], "is a time of day"),
        ("c1,r1,12", "route,file,camera\nr1,a,road", ["--camera=raod"], "Did you mean 'road'?"),
        ("c1,r1,12", "route,file\nr1,a", ["--prefix-seconds=nan"], "is not a length"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(render, out, manifest, videos, flags, message):
    assert message in render(manifest, videos, *flags, code=2).err
    assert not out.exists()


def test_without_pyav_the_extra_is_named(render, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert "holdout-jobs[video]" in render("c1,r1,12", code=2).err


def test_the_synthetic_videos_cover_a_manifests_clips(render, tmp_path, out):
    manifest = "c1,r1,3600.3\nc2,r1,20\nc3,r1,25"
    (tmp_path / "first.csv").write_text(f"clip_id,route,t\n{manifest}\n")
    table = write_videos(tmp_path / "first.csv", tmp_path)

    assert "0 flagged" in render(manifest, table.read_text()).out
    assert numbers(out / "c1-prefix.mp4")[-1] == 18_001
