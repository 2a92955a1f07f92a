"""A real browser shows each frame of a clip at the time that the clip's record gives."""

import numpy as np

from jobs.rating.clips.cuts import Cut
from jobs.rating.clips.rendering import render_clips
from jobs.rating.clips.videos import Camera, Video
from tests.support.videos import frame_number, write_video

# The brightness of the picture at each of the times.
LOOK = """async ([bytes, times]) => {
    const video = document.createElement("video");
    const event = name => new Promise((done, fail) => { video["on" + name] = done; video.onerror = fail; });
    video.src = URL.createObjectURL(new Blob([new Uint8Array(bytes)], {type: "video/mp4"}));
    await event("loadeddata");
    const canvas = new OffscreenCanvas(48, 20).getContext("2d");
    const pictures = [];
    for (const time of times) {
        video.currentTime = time;
        await event("seeked");
        canvas.drawImage(video, 0, 0, 48, 20);
        pictures.push([...canvas.getImageData(0, 0, 48, 20).data.filter((_, index) => index % 4 == 1)]);
    }
    return [video.duration, pictures];
}"""


def test_chromium_shows_frame_t_at_the_end_of_a_prefix_and_during_an_events_still(browser, tmp_path):
    write_video(tmp_path / "video.mp4", range(40), fps=5)
    cameras = {"r": [Camera(name="", videos=[Video(path=tmp_path / "video.mp4", start=0)])]}
    moment = {"clip_id": "c", "route": "r", "t": 4}
    cuts = [Cut(**moment, task="prefix", before=1), Cut(**moment, task="event", after=1, hold=1)]
    clips = render_clips(cuts, cameras, tmp_path).clips.values()

    shown = {}
    page = browser.new_page()
    for clip in clips:
        times = [time + 0.01 for time in [*clip.frame_times, clip.anchor]]
        duration, pictures = page.evaluate(LOOK, [list((tmp_path / clip.file).read_bytes()), times])
        assert duration == clip.duration
        shown[clip.task] = [frame_number(np.reshape(picture, (20, 48))) for picture in pictures]

    assert shown == {"prefix": [15, 16, 17, 18, 19, 20, 20], "event": [20, 21, 22, 23, 24, 25, 20]}
