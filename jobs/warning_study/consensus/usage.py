"""Decides from the whole file whether each word of `event_type` may count as an event.

No list can hold every way of writing "nothing" or "I cannot tell". But an event begins at some moment, and
nothing does not. So an unknown word counts only if its raters mark when it begins.
"""

from collections import defaultdict
from collections.abc import Sequence

from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.vocabulary import Meaning, doubt_of_word
from jobs.warning_study.protocol import kinds, words
from jobs.warning_study.protocol.label_settings import Labels
from jobs.warning_study.protocol.unread import Unread, refuse_unread
from jobs.warning_study.streams.timeline import ticks

MARKED_SHARE = 0.75  # of a word's records. Raters forget a few onsets, and mark some when they are unsure
MANY_CLIPS = 10  # events are rare, so some of so many clips show none
MANY_DENIALS = 3


def check_event_types(ratings: Sequence[Rating], settings: Labels, where: str) -> None:
    """`ratings` are the event and outcome records that count."""
    usage = _Usage(ratings, settings)
    unread = []
    events = list(settings.fields.event_type)
    for word, uses in usage.by_word.items():
        why = usage.doubt(word)
        if why:
            unread.append(Unread("event_type", word, uses[0].line, why))
        elif uses[0].meanings[word] == Meaning.EVENT and not words.is_one_of(word, events):
            events.append(word)
    refuse_unread(unread, where, settings.fields, events)


def _is_marked(rating: Rating) -> bool:
    """A slider that nobody moved rests at one end of the clip, so an onset there shows nothing."""
    record = rating.record
    if _has_no_severity(rating):
        return False
    if record.ongoing_at_anchor == "yes":
        return True
    if record.event_onset_s is None or record.event_onset_s <= 0:
        return False
    after_anchor = ticks(record.event_onset_s) - ticks(rating.clip.t)
    return after_anchor not in (0, ticks(rating.settings.clip_after))


def _has_no_severity(rating: Rating) -> bool:
    """Whether a rating tool's own field grades the event as nothing at all."""
    for key, value in (rating.record.model_extra or {}).items():
        if value is None or "severity" not in key.casefold():
            continue
        if str(value).casefold() in ("0", "0.0", "none"):
            return True
    return False


class _Usage:
    def __init__(self, ratings: Sequence[Rating], settings: Labels) -> None:
        self._settings = settings
        self._by_clip: dict[str, list[Rating]] = defaultdict(list)
        self._by_rater: dict[str, list[Rating]] = defaultdict(list)
        self._by_spelling: dict[str, list[Rating]] = defaultdict(list)
        self._say_none: set[str] = set()  # the raters who somewhere say none, with no onset
        self.by_word: dict[str, list[Rating]] = defaultdict(list)
        for rating in ratings:
            self._by_clip[rating.clip.clip_id].append(rating)
            self._by_rater[rating.rater].append(rating)
            if rating.is_none and not _is_marked(rating):
                self._say_none.add(rating.rater)
            for word in rating.meanings:
                self.by_word[word].append(rating)
                self._by_spelling[words.spelling(word)].append(rating)

    def doubt(self, word: str) -> str | None:
        """Why the word cannot be read, as the rest of a sentence that starts with it."""
        fields = self._settings.fields
        if kinds.names_an_event(word) and words.is_one_of(word, [*fields.means_none, *fields.means_unsure]):
            return "names an event. Only labels.none_words and unsure_words, which are frozen, can undo that."
        meaning = self.by_word[word][0].meanings[word]
        if meaning == Meaning.NONE:
            return self._doubt_of_none(word)
        if meaning == Meaning.UNSURE:
            return None

        of_word = doubt_of_word(word, self._settings)
        if of_word:
            return of_word
        # A list of all the field's answers may hold the study's word for none, unless that has its own list.
        if fields.event_type and fields.is_sorted:
            return None
        if kinds.names_an_event(word):
            is_remark = word.startswith("no ")  # `no signal` may be said of the video
            if not is_remark:
                return None
        elif words.needs_declaring(word):
            return "may mean none or unsure, though it is listed among the kinds of event."
        sign = self._sign_of_no_event(word)
        return f"may mean none or unsure, since {sign}." if sign else None

    def _doubt_of_none(self, word: str) -> str | None:
        if words.is_one_of(word, self._settings.none_words):
            return None
        if words.is_one_of(word, self._settings.fields.means_none):
            # That list is not frozen, so it must not undo a word that would have counted as an event.
            if words.needs_declaring(word) or words.says_none(word) or self._sign_of_no_event(word):
                return None
            return "is in means_none, but its raters mark when it begins. For no event, remove the onsets."
        if not any(map(_is_marked, self.by_word[word])):
            return None
        if kinds.affirms_an_event(word):
            return "both names an event and denies one. If there was an event, write only its kind."
        if self._settings.fields.is_sorted and words.is_one_of(word, self._settings.fields.event_type):
            return (
                "is read as none, though it is listed as an event and has onsets. Give an event another name."
            )
        return None

    def _sign_of_no_event(self, word: str) -> str | None:
        uses = self._by_spelling[words.spelling(word)]
        marked = sum(map(_is_marked, uses))
        if marked < MARKED_SHARE * len(uses):
            return f"an event has an onset, and this has one in {marked:,} of {len(uses):,} records"
        if self._lacks_none({use.rater for use in uses}):
            return "its raters never say none and leave out the onset"
        if self._is_denied(uses):
            return "all the other raters of its clips say none"
        return None

    def _lacks_none(self, raters: set[str]) -> bool:
        """Then their word for none is among the unknown ones, or their tool always saves an onset."""
        if not self._say_none:
            return len(self._by_clip) >= MANY_CLIPS
        records = sum(len(self._by_rater[rater]) for rater in raters)
        return records >= MANY_CLIPS and self._say_none.isdisjoint(raters)

    def _is_denied(self, uses: Sequence[Rating]) -> bool:
        others = []
        for use in uses:
            others += [other for other in self._by_clip[use.clip.clip_id] if other.rater != use.rater]
        return len(others) >= MANY_DENIALS and all(other.is_none for other in others)
