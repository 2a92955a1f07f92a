"""The progress display: bars at a terminal, and a line for each finished stage anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from jobs.cli.terminal import say
from jobs.runtime.progress import Progress, Watcher


class _Display:
    def __init__(self, live: bars.Progress | None) -> None:
        self._live = live
        self._tasks: dict[str, bars.TaskID] = {}
        self._current: Progress | None = None
        self._notice = ""

    def update(self, progress: Progress) -> None:
        if progress.notice and progress.notice != self._notice:
            say(f"Waiting. {progress.notice}")
        self._notice = progress.notice
        if not progress.stage:
            return
        if self._current and self._current.stage != progress.stage:
            self.finish_stage(self._current.total)  # a stage begins only when the one before it is done
        self._current = progress
        if self._live:
            if progress.stage not in self._tasks:
                self._tasks[progress.stage] = self._live.add_task(progress.stage)
            self._live.update(self._tasks[progress.stage], completed=progress.done, total=progress.total)

    def finish_stage(self, done: int | None = None) -> None:
        if not (last := self._current):
            return
        done = last.done if done is None else done
        if self._live:
            self._live.update(self._tasks[last.stage], completed=done)
        else:
            cached = f", {last.cached:,} of them cached" if last.cached else ""
            say(f"{last.stage}: {done:,} of {last.total:,} shards{cached}")


@contextmanager
def progress_display() -> Iterator[Watcher]:
    live = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    )
    display = _Display(live if sys.stderr.isatty() else None)
    if sys.stderr.isatty():
        live.start()
    try:
        yield display.update
    finally:
        display.finish_stage()
        if sys.stderr.isatty():
            live.stop()
