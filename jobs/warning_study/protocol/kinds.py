"""Recognises the words that can only name a kind of event, or an attentive driver.

These lists need never be complete. A word that they lack must show its meaning by the way it is used, or
the study must declare it. So a gap here costs a line in study.toml, and never a wrong label.
"""

from jobs.warning_study.protocol.word_lists import NEGATIONS, set_of
from jobs.warning_study.protocol.words import run_together, words_of

_EVENTS = set_of(
    """
    event hazard incident accident crash collision conflict miss nearmiss nearcrash impact other
    brake brakes braking hardbrake deceleration decel acceleration speeding stop swerve swerving skid skidding
    steer steering evasive maneuver manoeuvre cutin cut merge merging departure drift drifting weaving
    tailgating overtake overtaking takeover disengagement intervention violation crossing jaywalker
    pedestrian cyclist bicycle bike motorcycle animal deer dog child obstacle obstruction debris pothole
    distraction distracted drowsy drowsiness microsleep phone
    """
)
# These name an event only beside one of those above: `hard brake` does, and `lead vehicle` does not.
_DETAILS = set_of(
    """
    hard harsh sudden sharp emergency late near close rear end side front left right in out by of and
    lead oncoming vehicle car truck lane road driver red light critical safety use
    """
)
# These name an event only as the whole answer, here without its spaces: `lane change` does, and not `change`.
_WHOLE_NAMES = set_of(
    """
    lanechange closecall closefollowing followingtooclose tooclose uturn sharpturn hardturn harshturn
    hardcornering harshcornering wrongway redlight ranredlight runningredlight ranstopsign runningstopsign
    stoppedvehicle honk honking texting smoking yawn yawning fatigue eyesclosed fall seizure fire
    """
)
# What a driver should have done, so that its lack is an event, as in `no_response`.
_DUTIES = set_of(
    """
    response resp responding signal signalling signaling indicator turn yield yielding stop stopping
    seatbelt headlights helmet
    """
)
_NEED_A_DETAIL = frozenset({"cut", "miss", "stop", "crossing"})  # `near miss` is an event, `miss` may not be
_THINGS = frozenset({"object", "obstacle", "vehicle", "animal"})
_ATTENTIVE = set_of("open awake alert attentive road onroad forward ahead straight")


def names_an_event(answer: str) -> bool:
    if run_together(answer) in _WHOLE_NAMES:
        return True
    words = set(words_of(answer))
    denials = words & NEGATIONS
    rest = words - denials - _DETAILS
    if denials == {"unknown"}:
        return bool(words & _THINGS) and rest <= _THINGS
    if denials:
        return bool(rest) and rest <= _DUTIES and denials <= {"no", "not", "non"}
    return bool(rest) and rest <= _EVENTS and not words <= _NEED_A_DETAIL


def affirms_an_event(answer: str) -> bool:
    """Such as `near miss, no collision`, whose denial does not cover all that it names."""
    denied = 0  # a denial covers the one event that follows it
    for word in words_of(answer):
        if word in NEGATIONS or word in ("none", "nothing"):
            denied = 1
        elif word in _EVENTS:
            denied -= 1
        if denied < 0:
            return True
    return False


def is_attentive(answer: str) -> bool:
    return run_together(answer) in _ATTENTIVE
