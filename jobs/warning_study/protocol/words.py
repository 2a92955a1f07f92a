"""Recognises the ways in which raters write "nothing happened" and "I cannot tell".

A field with no declared vocabulary takes any word. Without these lists, `nothing` and `not sure` would be
unknown. A word that they lack is judged by how it is used. Every function takes an answer in lower case.

What these functions accept decides labels. Reading one more word as none or unsure needs an erratum.
"""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher


def _set_of(words: str) -> frozenset[str]:
    return frozenset(unicodedata.normalize("NFKD", words).split())  # as answers are, which splits Hangul


# The phrases of the next four lists are written without their spaces, apostrophes and accents.
_NONE = _set_of(
    """
    none no not n nothing nil nope non without noevent nonevent notanevent
    sawnothing nothingsee didntsee didnotsee didnt
    kein keine keins keinereignis nichts nein aucun aucune rien ninguno ninguna nada nessuno niente
    geen niets nenhum нет ничего 无 無 没有 なし
    keinvorfall keineereignisse pasdevenement aucunevenement sinevento sineventos ningunevento nessunevento
    semevento nenhumevento geengebeurtenis 无事件 無事件 没有事件 无异常 異常なし 없음
    """
)
_ALL_IS_WELL = _set_of(
    """
    normal normaldriving ok okay fine safe safedriving clear allgood routine uneventful background
    normaltraffic regulardriving benign nominal negative false absent falsealarm falsepositive zero
    normalbehavior normalbehaviour looksfine looksok looksnormal everythingfine everythingok businessusual
    businessasusual routinedriving ordinarydriving uneventfuldriving
    falsetrigger falsedetection falsealert wnl withinnormallimits unremarkable
    """
)
_UNSURE = _set_of(
    """
    unsure notsure uncertain unknown undecided undetermined indeterminate inconclusive ambiguous
    undecidable noidea noclue idk dk dunno keineahnung nichtsicher passur jesaispas
    unsicher unbekannt weissnicht incertain inconnu jenesaispas inseguro desconocido nolose incerto onzeker
    不确定 不明 equivocal indeterminable undeterminable
    """
)
_NO_ANSWER = _set_of(
    """
    na notapplicable notavailable null nan undefined unspecified skip skipped tbd todo q
    unrated notrated unratable unrateable unusable noanswer nodata novideo videoerror
    unclear notclear unklar notvisible notseen cantsee cannotsee couldntsee couldnotsee toodark
    blackscreen videodidntload nocomment select selectone choose pleaseselect
    unlabeled unlabelled notlabeled notlabelled needsreview notevaluable notassessable unobservable
    insufficientinfo insufficientinformation insufficientdata nacharacter
    nichterkennbar nichtbeurteilbar
    uninterpretable unevaluable unassessable ungradable ungradeable unscorable unscoreable uncodable
    nondiagnostic prefernotsay prefernotanswer
    """
)

# Words that add nothing to any of those: "I am really not sure" is "not sure".
_FILLER = _set_of(
    """
    a an the i im am it its is was there this here in at all of to out be do does did what clip
    really quite very too much totally completely 100 just any anything
    """
)
# Words that add nothing to a negation: "no unusual event seen" is "no". But "clear hazard" is not "clear".
_NEGATED = _FILLER | _set_of(
    """
    event events type hazard hazards incident incidents issue issues problem risk danger concern
    anomaly anomalies accident crash collision conflict near miss activity interest
    happen happens happened happening occurs occurred occured
    seen observed visible detected found present noted
    note notable noteworthy unusual special relevant significant apparent obvious interesting ordinary report
    """
)
_CANNOT_TELL = re.compile(
    r"(unsure|(cant|cannot|can not|couldnt|could not|unable|hard|difficult|impossible|dont|not) "
    r"(tell|say|know|known|judge|assess|evaluate|decide|remember|determined?|sure|certain))\b"
)
_HEDGES = _set_of("maybe perhaps possibly probably vielleicht")
NEGATIONS = _set_of("no not non without never unknown unclear uncertain unsure possible probable")
_FOOTAGE = "(video|clip|file|footage|recording|playback)"
_FAULT = "(corrupt|corrupted|broken|damaged|missing|unplayable|unreadable|unavailable|error)"
_FAILED = "(did not|didnt|does not|doesnt|would not|wouldnt|will not|wont|failed to|not) (load|play)(ing)?"
_BAD_FOOTAGE = re.compile(f"{_FAULT} {_FOOTAGE}|(the )?{_FOOTAGE} (is )?({_FAULT}|{_FAILED})|{_FAILED}")
# `too close` and `too fast` are kinds of event, but `too fast to tell` is not.
_CANNOT_SEE = re.compile(
    f"((the )?{_FOOTAGE} (is )?)?too (.+ to (see|tell|say|judge|rate|assess)( .+)?|dark|blurry|blurred)"
)
_PLACEHOLDER = re.compile(r"0+(\.0+)?|-\d+(\.0+)?|missing|blank|empty|x|same|ditto|see notes?")
# Some studies mean "no event" or "no answer" by these, and others a kind of event.
_EITHER_WAY = _set_of(
    """
    baseline neither nah nix irrelevant notrelevant noncritical normalevent doubtful questionable
    unidentified unclassified obscured pending invalid corrupt corrupted brak ingen inget yok
    artifact artefact motionartifact motionartefact
    borderline suspected unconfirmed unverified unidentifiable unclassifiable unreadable illegible inaudible
    unintelligible inadequate unsatisfactory poorquality unk unkn refused declined dkna dkref
    """
)
# As a state, each is a plain no. As a kind of event, it more likely says that none was seen.
_USUAL_STATE = _set_of(
    """
    nad nsr sinusrhythm normalsinusrhythm healthy asymptomatic stable unchanged control neg neutral
    spurious misfire vacant unoccupied undisturbed intact undamaged unburned unburnt unaffected
    cloud clouds cloudy clouded cloudcover cloudcovered cloudshadow masked
    """
)
_DENIAL = re.compile(r"not? .+|no[nt]?[\W_].+(event|incident)s?")  # `no_response` is the name of a category
# What a form saves when nobody answered, or when it lost the answer.
_LEFT_BY_A_FORM = re.compile(
    r"(please )?(select|choose|pick) (an?|one|the|your|event|type|option)( .+)?"
    r"|blank|empty|missing|object object"
)
_MISSING_CODE = re.compile(r"(-\d+|9|77+|88+|9+[6-9])(\.0+)?")  # as codebooks have them
_YES = ("yes", "y", "true", "1")
_OFTEN_MISSPELT = ("none", "nothing", "noevent", "unsure", "notsure", "unknown", "unclear")
_CLAUSE_BREAK = re.compile(r"[,;:()/|]| [-–—] |\. ")
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])")


def spelling(answer: str) -> str:
    """The same for `hard brake`, `hard_brake` and `hard-brake.`, but not for `1-2` and `12`."""
    text = unicodedata.normalize("NFKC", answer).rstrip(".!")
    return _SEPARATOR.sub("", text)


def is_one_of(answer: str, known: Iterable[str]) -> bool:
    return spelling(answer) in map(spelling, known)


def says_none(answer: str) -> bool:
    return _phrase(answer, _NEGATED) in _NONE or _phrase(answer, _FILLER) in _ALL_IS_WELL


def says_unsure(answer: str) -> bool:
    """Such as `not sure`, `can't tell` and `?`, which can mean nothing else."""
    if set(answer) == {"?"} or _phrase(answer, _FILLER) in _UNSURE:
        return True
    telling = [word for word in words_of(answer) if word not in _FILLER]
    return bool(_CANNOT_TELL.match(" ".join(telling)))


def decides_nothing(answer: str) -> bool:
    """Unsure, or hedged as in `maybe brake` and `brake?`, or no answer at all, as in `n/a` and `-`."""
    if not answer.strip("-–—_.!/*[](){} ") or _phrase(answer, _FILLER) in _NO_ANSWER:
        return True
    sentence = " ".join(words_of(answer))
    if _BAD_FOOTAGE.fullmatch(sentence) or _CANNOT_SEE.fullmatch(sentence):
        return True
    if "?" in answer or _HEDGES.intersection(words_of(answer)):
        return True
    return any(says_unsure(clause) for clause in _CLAUSE_BREAK.split(answer))


def may_say_none(answer: str) -> bool:
    """It could mean none or unsure, or an event: `0`, `noen`, `event unclear`, `nothing but a cyclist`."""
    if _PLACEHOLDER.fullmatch(answer) or is_misspelt(answer, _OFTEN_MISSPELT):
        return True
    if _LEFT_BY_A_FORM.fullmatch(" ".join(words_of(answer))):
        return True
    if {"none", "nothing", "unsure"}.intersection(words_of(answer)):
        return True
    if "".join(words_of(answer)) in _EITHER_WAY or _DENIAL.fullmatch(answer):
        return True
    if _phrase(answer, _NEGATED) in _UNSURE | _NO_ANSWER:
        return True
    return any(says_none(clause) for clause in _CLAUSE_BREAK.split(answer))


def may_say_no_event(answer: str) -> bool:
    return may_say_none(answer) or "".join(words_of(answer)) in _USUAL_STATE


def says_yes(answer: str) -> bool:
    return is_one_of(answer, _YES)


def is_missing_code(answer: str) -> bool:
    """Such as `99` and `-1`, or signs alone, such as an emoji."""
    return bool(_MISSING_CODE.fullmatch(answer)) or not words_of(answer)


def needs_declaring(answer: str) -> bool:
    """Not even an onset shows that it is an event."""
    return may_say_no_event(answer) or is_missing_code(answer) or has_negation(answer)


def has_negation(answer: str) -> bool:
    """Such as `no_threat`, but also `no_response` and `unknown_object`."""
    return bool(NEGATIONS.intersection(words_of(answer)))


def resembles(answer: str, known: Iterable[str]) -> bool:
    """Whether it is a slip for one of the known words, or holds one without negating it."""
    known = list(known)
    if is_misspelt(answer, known):
        return True
    for word in known:
        holds_it = set(words_of(word)) <= set(words_of(answer))
        if holds_it and not has_negation(answer):
            return True
    return False


def is_misspelt(answer: str, known: Iterable[str]) -> bool:
    written = spelling(answer)
    for word in map(spelling, known):
        # A slip seldom changes a word's start, unless it swaps letters. So `cone` is no slip for `none`.
        starts_alike = written[:2] == word[:2] or sorted(written) == sorted(word)
        is_as_long = abs(len(written) - len(word)) <= 2
        needed = 0.75 if len(word) <= 4 else 0.8  # about one wrong letter
        if starts_alike and is_as_long and SequenceMatcher(None, written, word).ratio() >= needed:
            return True
    return False


def words_of(answer: str) -> list[str]:
    decomposed = unicodedata.normalize("NFKD", answer)
    letters = re.sub(r"['’`\u0300-\u036f]", "", decomposed)
    return re.findall(r"[^\W_]+", letters)


def _phrase(answer: str, dropped: frozenset[str]) -> str:
    """The answer as the lists write it. It keeps all its words if it is listed so: `n/a` is not `n`."""
    words = words_of(answer)
    if len(words) > 1 and words[0].isdigit():  # a choice's number, as in `99 = unknown`
        words = words[1:]
    whole = "".join(words)
    if any(whole in phrases for phrases in (_NONE, _ALL_IS_WELL, _UNSURE, _NO_ANSWER)):
        return whole
    return "".join(word for word in words if word not in dropped)
