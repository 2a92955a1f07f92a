"""How a job family describes its tasks to the rating server.

A family subclasses `RatingStudy`, or uses it as it is if nothing is ever disputed:

    form = Form("Land cover", "What covers the marked pixel?", [Choice("cover", "Cover", options=options)])
    tasks = [Task(rater, point.id, "cover", form, [Picture(point.draw)]) for ...]
    study = RatingStudy(family="area", title="Sample points", batches=[Batch("points", tasks)])

The server gives each rater a private link, shuffles the items, hides their ids, and writes the log. A job
reads the answers back with `jobs.rating.log.reading.read_log`. To reach the command line, add a file to
`jobs/cli/rate/studies/`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jobs.rating.forms import Values
from jobs.rating.tasks import Answer, Batch, Task


@dataclass(frozen=True)
class Measure:
    """One row of the owner's table of agreement."""

    name: str
    value: float | None
    n: int
    gate: str = ""  # such as `≥ 0.6`
    status: str = ""  # such as `met`


@dataclass(kw_only=True)
class RatingStudy:
    family: str  # the log names it, so that no job reads another's log
    title: str  # raters see it
    batches: Sequence[Batch]  # in the order in which they are opened
    adjudicators: Sequence[str] = ()  # those who get a link for `disputes`. Raters get one for their tasks
    rubric: str = ""  # plain text beside the form. The owner can add to it
    inputs: Mapping[str, str] = field(default_factory=dict)  # SHA-256 by name, which the log records
    item_key: str = "item"  # what a line of the log calls the item's id
    log_name: str = "ratings.jsonl"  # the default of `--ratings`
    notices: Sequence[str] = ()  # for the owner, on the terminal and on their page
    advice_on_rubric: str = ""  # what else an owner who adds to the rubric must do. It may hold {date}

    @property
    def people(self) -> list[str]:
        """Everyone who gets a link."""
        raters: set[str] = set()
        for batch in self.batches:
            raters.update(task.rater for task in batch.tasks)
        return list(dict.fromkeys([*sorted(raters), *self.adjudicators]))

    def record(self, task: Task, values: Values) -> Values:
        """What the log stores for values that passed their form. It may raise `AnswerError`."""
        return values

    def disputes(self, item: str, answers: Sequence[Answer]) -> Sequence[Task]:
        """The adjudicator's tasks for an item, given its raters' answers. Put no name in their context.

        It is asked once every rater of the item has answered, and again after each correction.
        """
        return []

    def agreement(self, answers: Sequence[Answer]) -> Sequence[Measure]:
        """For the owner's page. It gets all answers that count, oldest first, and runs in a thread."""
        return []

    def pause(self, answer: Answer) -> str | None:
        """Why the study must pause now, if it must. It gets each answer in turn, also after a restart."""
        return None
