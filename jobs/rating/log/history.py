"""What a log says so far, and which entry may come next.

The server and the jobs that read its log share this one account of the order. So the server can write
nothing that a reader would refuse, and a reader accepts nothing that the server would not write.
"""

from dataclasses import dataclass, field

from jobs.rating.log.entries import NO_HASH, Entry, Stamp
from jobs.rating.tasks import Answer, Key

_OF_A_TASK = ("shown", "answer", "ruling", "practice")


@dataclass
class Log:
    family: str = ""
    item_key: str = ""
    entries: list[Entry] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)  # those of the server's latest start
    batches: dict[str, Stamp] = field(default_factory=dict)  # the open ones, in order
    current: dict[Key, Answer] = field(default_factory=dict)  # the answers that count, oldest first
    practice: dict[Key, Answer] = field(default_factory=dict)
    shown: dict[Key, int] = field(default_factory=dict)  # the line at which a waiting task's media was sent
    addenda: list[Stamp] = field(default_factory=list)
    pause: Stamp | None = None  # the interim check pauses a study at most once
    is_recalibrating: bool = False
    resumed: Stamp | None = None
    is_closed: bool = False
    _locked: set[Key] = field(default_factory=set)
    _ruled: set[str] = field(default_factory=set)

    @property
    def answers(self) -> list[Answer]:
        """The answers and rulings that count, oldest first. A correction stands in place of the first."""
        return list(self.current.values())

    @property
    def head(self) -> str:
        """The last line's hash, which stands for the whole log."""
        return self.entries[-1].stamp.hash if self.entries else NO_HASH

    @property
    def is_paused(self) -> bool:
        return self.pause is not None and self.resumed is None

    @property
    def has_addendum_since_pause(self) -> bool:
        return bool(self.pause and self.addenda and self.addenda[-1].line > self.pause.line)

    def may_correct(self, key: Key) -> bool:
        answer = self.current.get(key)
        if answer is None or key in self._locked:
            return False
        return answer.is_ruling or key.item not in self._ruled

    def objection(self, entry: Entry) -> str | None:
        """Why this entry cannot come next, as the end of a sentence."""
        kind = entry.stamp.entry
        if not self.entries and kind != "start":
            return "comes before the log's start"
        if self.is_closed:
            return "follows the log's close"
        if kind in _OF_A_TASK:
            return self._objection_to_task(entry)
        if kind == "open" and entry.stamp.batch in self.batches:
            return "opens a batch for the second time"
        if kind == "pause" and self.pause:
            return "pauses the study for the second time"
        if kind in ("recalibrate", "resume") and not (self.is_paused and self.has_addendum_since_pause):
            return "ends a pause without an addition to the rubric"
        return None

    def _objection_to_task(self, entry: Entry) -> str | None:
        stamp = entry.stamp
        if not all(isinstance(entry.fields.get(name), str) for name in (self.item_key, "rater", "task")):
            return f"lacks its {self.item_key}, rater or task"
        key = entry.key(self.item_key)
        if stamp.entry == "practice":
            return None if self.is_recalibrating else "is practice outside a second calibration"
        if self.is_paused:
            return "was given during the pause"
        if stamp.after and key._replace(kind=stamp.after) not in self.current:
            return f"comes before its rater's {stamp.after} answer"
        if stamp.entry == "shown":
            return None
        if stamp.entry == "answer" and stamp.batch not in self.batches:
            return "belongs to a batch that was not open"

        earlier = self.current.get(key)
        if stamp.replaces != (earlier.line if earlier else None):
            return "answers a task for the second time"
        if earlier and not self.may_correct(key):
            return "changes an answer that was final"
        return None

    def add(self, entry: Entry) -> None:
        stamp = entry.stamp
        self.entries.append(entry)
        match stamp.entry:
            case "start":
                self.family = self.family or stamp.family or ""
                self.item_key = self.item_key or stamp.item_key or ""
                self.inputs = stamp.inputs
            case "open":
                self.batches[stamp.batch or ""] = stamp
            case "shown" | "answer" | "ruling":
                self._add_of_task(entry)
            case "practice":
                self.practice[entry.key(self.item_key)] = entry.answer(self.item_key)
            case "pause":
                self.pause = stamp
            case "rubric":
                self.addenda.append(stamp)
            case "recalibrate":
                self.is_recalibrating = True
            case "resume":
                self.is_recalibrating = False
                self.resumed = stamp
            case "close":
                self.is_closed = True

    def _add_of_task(self, entry: Entry) -> None:
        stamp = entry.stamp
        key = entry.key(self.item_key)
        if stamp.after:
            self._locked.add(key._replace(kind=stamp.after))
        if stamp.entry == "shown":
            self.shown.setdefault(key, stamp.line)
            return
        self.current.pop(key, None)  # so that a correction moves to the end
        self.current[key] = entry.answer(self.item_key)
        if stamp.final:
            self._locked.add(key)
        if stamp.entry == "ruling":
            self._ruled.add(key.item)
