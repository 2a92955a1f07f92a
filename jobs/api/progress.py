"""Shows a run's progress on standard error: bars at a terminal, or else a line for each finished stage."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from jobs.runtime.progress import Progress, Watcher

if TYPE_CHECKING:
    from rich import progress as rich_progress

Say = Callable[[str], None]  # writes one line to the user


@contextmanager
def progress_display(say: Say) -> Iterator[Watcher]:
    bars = _new_bars() if sys.stderr.isatty() else None
    display = _Display(say, bars)
    try:
        yield display.update
    finally:
        display.finish_stage()
        if bars and bars.live.is_started:
            bars.stop()


def _new_bars() -> "rich_progress.Progress":
    from rich import progress as rich_progress
    from rich.console import Console

    return rich_progress.Progress(
        rich_progress.TextColumn("{task.description}"),
        rich_progress.BarColumn(),
        rich_progress.MofNCompleteColumn(),
        rich_progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    )


class _Display:
    def __init__(self, say: Say, bars: "rich_progress.Progress | None") -> None:
        self._say = say
        self._bars = bars
        self._bar_of_stage: dict[str, rich_progress.TaskID] = {}
        self._latest: Progress | None = None
        self._notice = ""

    def update(self, progress: Progress) -> None:
        if progress.notice and progress.notice != self._notice:
            self._say(f"Waiting. {progress.notice}")
        self._notice = progress.notice

        stage = progress.stage
        if not stage:
            return
        latest = self._latest
        if latest and latest.stage != stage:
            self.finish_stage(latest.total)  # a stage begins only when the one before it is done
        self._latest = progress

        if self._bars:
            self._bars.start()  # only now: the bars have a thread, and the pool must fork before any
            if stage not in self._bar_of_stage:
                self._bar_of_stage[stage] = self._bars.add_task(stage)
            bar = self._bar_of_stage[stage]
            self._bars.update(bar, completed=progress.done, total=progress.total)

    def finish_stage(self, done: int | None = None) -> None:
        latest = self._latest
        if latest is None:
            return
        if done is None:
            done = latest.done
        if self._bars:
            bar = self._bar_of_stage[latest.stage]
            self._bars.update(bar, completed=done)
            return
        line = f"{latest.stage}: {done:,} of {latest.total:,} shards"
        if latest.cached:
            line += f", {latest.cached:,} of them cached"
        self._say(line)
