"""The words and phrases in which raters write "nothing happened" and "I cannot tell", in lower case.

`jobs.warning_study.protocol.words` matches answers against them. They decide labels, so reading one more
word as none or unsure needs an erratum.
"""

import re
import unicodedata


def set_of(words: str) -> frozenset[str]:
    return frozenset(unicodedata.normalize("NFKD", words).split())  # as answers are, which splits Hangul


# The phrases of the next four lists are written without their spaces, apostrophes and accents.
NONE = set_of(
    """
    none no not n nothing nil nope non without noevent nonevent notanevent
    sawnothing nothingsee didntsee didnotsee didnt
    kein keine keins keinereignis nichts nein aucun aucune rien ninguno ninguna nada nessuno niente
    geen niets nenhum нет ничего 无 無 没有 なし
    keinvorfall keineereignisse pasdevenement aucunevenement sinevento sineventos ningunevento nessunevento
    semevento nenhumevento geengebeurtenis 无事件 無事件 没有事件 无异常 異常なし 없음
    """
)
ALL_IS_WELL = set_of(
    """
    normal normaldriving ok okay fine safe safedriving clear allgood routine uneventful background
    normaltraffic regulardriving benign nominal negative false absent falsealarm falsepositive zero
    normalbehavior normalbehaviour looksfine looksok looksnormal everythingfine everythingok businessusual
    businessasusual routinedriving ordinarydriving uneventfuldriving
    falsetrigger falsedetection falsealert wnl withinnormallimits unremarkable
    """
)
UNSURE = set_of(
    """
    unsure notsure uncertain unknown undecided undetermined indeterminate inconclusive ambiguous
    undecidable noidea noclue idk dk dunno keineahnung nichtsicher passur jesaispas
    unsicher unbekannt weissnicht incertain inconnu jenesaispas inseguro desconocido nolose incerto onzeker
    不确定 不明 equivocal indeterminable undeterminable
    """
)
NO_ANSWER = set_of(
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
FILLER = set_of(
    """
    a an the i im am it its is was there this here in at all of to out be do does did what clip
    really quite very too much totally completely 100 just any anything
    """
)
# Words that add nothing to a negation: "no unusual event seen" is "no". But "clear hazard" is not "clear".
NEGATED = FILLER | set_of(
    """
    event events type hazard hazards incident incidents issue issues problem risk danger concern
    anomaly anomalies accident crash collision conflict near miss activity interest
    happen happens happened happening occurs occurred occured
    seen observed visible detected found present noted
    note notable noteworthy unusual special relevant significant apparent obvious interesting ordinary report
    """
)
CANNOT_TELL = re.compile(
    r"(unsure|(cant|cannot|can not|couldnt|could not|unable|hard|difficult|impossible|dont|not) "
    r"(tell|say|know|known|judge|assess|evaluate|decide|remember|determined?|sure|certain))\b"
)
HEDGES = set_of("maybe perhaps possibly probably vielleicht")
NEGATIONS = set_of("no not non without never unknown unclear uncertain unsure possible probable")
_FOOTAGE = "(video|clip|file|footage|recording|playback)"
_FAULT = "(corrupt|corrupted|broken|damaged|missing|unplayable|unreadable|unavailable|error)"
_FAILED = "(did not|didnt|does not|doesnt|would not|wouldnt|will not|wont|failed to|not) (load|play)(ing)?"
BAD_FOOTAGE = re.compile(f"{_FAULT} {_FOOTAGE}|(the )?{_FOOTAGE} (is )?({_FAULT}|{_FAILED})|{_FAILED}")
# `too close` and `too fast` are kinds of event, but `too fast to tell` is not.
CANNOT_SEE = re.compile(
    f"((the )?{_FOOTAGE} (is )?)?too (.+ to (see|tell|say|judge|rate|assess)( .+)?|dark|blurry|blurred)"
)
PLACEHOLDER = re.compile(r"0+(\.0+)?|-\d+(\.0+)?|missing|blank|empty|x|same|ditto|see notes?")
# Some studies mean "no event" or "no answer" by these, and others a kind of event.
EITHER_WAY = set_of(
    """
    baseline neither nah nix irrelevant notrelevant noncritical normalevent doubtful questionable
    unidentified unclassified obscured pending invalid corrupt corrupted brak ingen inget yok
    artifact artefact motionartifact motionartefact
    borderline suspected unconfirmed unverified unidentifiable unclassifiable unreadable illegible inaudible
    unintelligible inadequate unsatisfactory poorquality unk unkn refused declined dkna dkref
    """
)
# As a state, each is a plain no. As a kind of event, it more likely says that none was seen.
USUAL_STATE = set_of(
    """
    nad nsr sinusrhythm normalsinusrhythm healthy asymptomatic stable unchanged control neg neutral
    spurious misfire vacant unoccupied undisturbed intact undamaged unburned unburnt unaffected
    cloud clouds cloudy clouded cloudcover cloudcovered cloudshadow masked
    """
)
DENIAL = re.compile(r"not? .+|no[nt]?[\W_].+(event|incident)s?")  # `no_response` is the name of a category
# What a form saves when nobody answered, or when it lost the answer.
LEFT_BY_A_FORM = re.compile(
    r"(please )?(select|choose|pick) (an?|one|the|your|event|type|option)( .+)?"
    r"|blank|empty|missing|object object"
)
MISSING_CODE = re.compile(r"(-\d+|9|77+|88+|9+[6-9])(\.0+)?")  # as codebooks have them
YES = ("yes", "y", "true", "1")
OFTEN_MISSPELT = ("none", "nothing", "noevent", "unsure", "notsure", "unknown", "unclear")
