"""`rate render`: cuts the clips of a manifest from the routes' videos."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from jobs.cli.terminal import say, show
from services.errors import InputError
from services.extras import require_extra

if TYPE_CHECKING:
    from jobs.rating.clips.cuts import Lengths, Task
    from jobs.rating.clips.rendering import Rendering

TASKS: dict[str, "Task"] = {"prefix": "prefix", "event": "event", "state": "state"}
FLAG_WORDS = {
    "starts-late": "is cut short at its start, where its video has not begun",
    "ends-early": "is cut short at its end, where its video has ended",
    "gap": "has a gap in its video",
}


def render(
    manifest: Annotated[Path, Option(metavar="FILE", help="manifest.csv, from sample or state-sample.")],
    videos: Annotated[
        Path, Option(metavar="FILE", help="A table of route and file, and optionally start, camera and fps.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the clips go. Those that are done are kept.")],
    prefix_seconds: Annotated[float, Option(metavar="S", help="A prefix clip's length, up to t.")] = 10,
    event_seconds: Annotated[
        float | None, Option(metavar="S", help="An event clip's length after t. Default: the study's, or 10.")
    ] = None,
    study: Annotated[
        Path | None,
        Option(metavar="FILE", help="study.toml, whose labels.clip_after is an event clip's length."),
    ] = None,
    task: Annotated[
        list[str] | None, Option(metavar="NAME", help="prefix, event or state. Default: the manifest's.")
    ] = None,
    camera: Annotated[
        list[str] | None, Option(metavar="NAME", help="Show these cameras, in this order. Default: all.")
    ] = None,
    height: Annotated[
        int, Option(metavar="N", min=16, max=2160, help="Taller videos are scaled down to this.")
    ] = 720,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, max=1024, help="Processes. Default: one a core.")
    ] = None,
) -> None:
    """Cut the clips of a manifest from the routes' videos. The same command again resumes."""
    require_extra("video", "Rendering clips")
    from jobs.api.progress import progress_display
    from jobs.rating.clips.cuts import read_cuts
    from jobs.rating.clips.rendering import render_clips
    from jobs.rating.clips.videos import read_videos
    from services.settings import load_settings
    from services.system import cores

    cuts = read_cuts(manifest, _lengths(prefix_seconds, event_seconds, study), _tasks(task or []))
    cameras = read_videos(videos, camera or [])
    try:
        with progress_display(say) as watch:
            rendering = render_clips(
                cuts,
                cameras,
                out,
                max_height=height,
                workers=workers or cores(),
                settings=load_settings(),
                watch=watch,
            )
    except KeyboardInterrupt:
        say("Interrupted. Finished clips are kept, and the same command resumes.")
        raise
    _report(rendering, out)


def _tasks(names: list[str]) -> list["Task"]:
    for name in names:
        if name.lower() not in TASKS:
            raise InputError(f"--task: {name!r} is not one of {', '.join(TASKS)}.")
    return [TASKS[name.lower()] for name in names]


def _lengths(prefix: float, event: float | None, study: Path | None) -> "Lengths":
    from jobs.rating.clips.cuts import MAX_CLIP_SECONDS, Lengths

    event_source = "--event-seconds"
    if study:
        if event is not None:
            raise InputError("--event-seconds: the study settles this. Leave out one of the two.")
        event = _registered_length(study)
        event_source = f"{study}, labels.clip_after"
    lengths = Lengths(prefix) if event is None else Lengths(prefix, event)
    for source, seconds in (("--prefix-seconds", lengths.prefix), (event_source, lengths.event)):
        if not 0.1 <= seconds <= MAX_CLIP_SECONDS:
            raise InputError(f"{source}: {seconds:g} is not a length from 0.1 to {MAX_CLIP_SECONDS} seconds.")
    return lengths


def _registered_length(study: Path) -> float:
    from jobs.runtime.inputs import LocalInputs
    from jobs.warning_study.protocol.registration import STUDY, read_study

    inputs = LocalInputs()
    inputs.add_file(STUDY, study)
    return read_study(inputs).labels.clip_after


def _report(rendering: "Rendering", out: Path) -> None:
    flagged = 0
    for file, clip in sorted(rendering.clips.items()):
        if clip.flags:
            flagged += 1
            faults = ", and ".join(FLAG_WORDS[flag] for flag in clip.flags)
            say(f"warning: {file} {faults}. It lasts {clip.duration:.1f} s.")

    rendered = len(rendering.clips) - rendering.kept
    show(f"Clips in {out}: {rendered:,} rendered, {rendering.kept:,} already there, {flagged:,} flagged.")
    if rendering.problems:
        lines = [f"{file}: {problem}" for file, problem in sorted(rendering.problems.items())]
        lines.append(f"Not rendered: {len(lines):,}. Mend their videos, and give the same command again.")
        raise InputError("\n".join(lines))
