"""What the page of a state validation opens with: the figures with the intervals that hold near 0 and 1."""

from collections.abc import Sequence

from markupsafe import Markup

from jobs.notes import Note
from jobs.notes.numbers import counted, percent
from jobs.reports.answer import Answer, in_words
from jobs.reports.figures import ForestRow, forest_plot
from jobs.reports.publication import Section
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.protocol.wordings import SHARE
from jobs.warning_study.state import wordings
from jobs.warning_study.state.estimands import Key
from jobs.warning_study.state.results import Validation

TITLES = {
    "precision": "Precision against {definition}",
    "recall": "Recall of {definition}",
    "share": "Share of {state} that is {definition}",
    "kappa": "Kappa of {definition}",
    "kappa_weighted": "Kappa of {definition}, weighted",
    "confusion_yes": "{state}, and {definition}",
    "confusion_no": "{state}, and not {definition}",
}

# The cautions that can make the first screen's figures wrong. The others stand below it.
BY_GRAVITY = (
    wordings.NEARLY_A_YES,
    wordings.LOW_KAPPA,
    wordings.UNDEFINED_KAPPA,
    wordings.WINDOWS_LEFT_OUT,
    wordings.FIGURES_LACK_STRATA,
    wordings.FIGURES_LACK_ROWS,
    wordings.ONE_MORE_MISS,
)
TWO_INTERVALS = (
    "Each figure has two intervals. Quote the first, which the tables call the interval for shares: it "
    "allows for misses that the sample did not catch. The registered one does not, and is often too narrow. "
    "It is here because the study's plan promised it."
)


def answer(found: Validation, notes: Sequence[Note]) -> Answer:
    """It is about the first definition of the truth."""
    settings = found.study.state
    truth = settings.truths[0]
    states = " or ".join(f"“{state}”" for state in settings.positive)
    named = f"“{truth}”"
    if (truth, settings.definitions[truth].field) == ("off_road", "view_region"):
        named += " (the driver looks away from the road)"  # or it reads as a car that has left it
    precision = Key("precision", truth)
    recall = Key("recall", truth)
    clips = found.columns.clips
    devices = {clip.device for clip in clips}
    blind_spots = [_blind_spot(found, name) for name in settings.blind_spots]

    of_precision = f"When it says {states}, they answer {named} in {_to_quote(found, precision)} of cases."
    if found.figures[precision].estimate is None:
        of_precision = f"No rated clip shows how often they answer {named} when it says {states}."
    of_recall = f"It catches {_to_quote(found, recall)} of all that they call “{truth}”."
    if found.figures[recall].estimate is None:
        of_recall = f"No clip that counts was called “{truth}”, so its recall is undefined."
    return Answer(
        finding="A detector's reading of a driver's state was compared with what people saw in video. "
        f"{of_precision} {of_recall}",
        picture=forest(found, [precision, recall]),
        rests_on=f"{counted(len(clips), 'short clip')} from {counted(len(devices), 'device')}, weighted to "
        "stand for all that could have been sampled. The raters' answers are taken as the truth.",
        caveats=[
            *(f"{blind_spot}." for blind_spot in blind_spots[:1]),
            *_gravest(found, notes),
            "Quote the intervals given here. The registered ones, further down, can be too narrow.",
        ],
    )


def in_full(found: Validation) -> Section:
    """The registered headline, with the interval to quote set first."""
    settings = found.study.state
    bullets = []
    for name in settings.truths:
        for estimand in ("precision", "recall"):
            key = Key(estimand, name)
            subject = TITLES[estimand].format(definition=f"“{name}”")
            bullets.append(f"{subject} is {_to_quote(found, key)}; {_registered(found, key)}.")
    for name in settings.blind_spots:
        bullets.append(f"{_blind_spot(found, name)}; {_registered(found, Key('recall', name))}.")
    return Section("The result in full", [TWO_INTERVALS], bullets=bullets)


def title(key: Key) -> str:
    return TITLES[key.estimand].format(state=key.state, definition=key.definition)


def forest(found: Validation, keys: Sequence[Key]) -> Markup:
    rows = []
    for key in keys:
        figure = found.shares.get(key, found.figures[key])
        rows.append(ForestRow(title(key), figure.estimate, figure.ci, figure.is_fragile))
    return forest_plot(rows, show=percent)


def _to_quote(found: Validation, key: Key) -> str:
    figure = found.shares.get(key, found.figures[key])
    return in_words(figure.estimate, figure.ci)


def _registered(found: Validation, key: Key) -> str:
    figure = found.figures[key]
    fragile = ", fragile" if figure.is_fragile else ""
    return f"as registered, {figure.interval(SHARE)}{fragile}"


def _blind_spot(found: Validation, name: str) -> str:
    """A sentence without its full stop."""
    statement = found.study.state.blind_spots[name]
    recall = _to_quote(found, Key("recall", name))
    return (
        f"As stated in advance, it {statement}: its recall of “{name}” was expected to be near 0, and is "
        f"{recall}"
    )


def _gravest(found: Validation, notes: Sequence[Note]) -> list[str]:
    by_code = {note.code: note for note in notes}
    applying = [by_code[wording.code] for wording in BY_GRAVITY if wording.code in by_code]
    if not applying:
        return []
    gravest = applying[0]
    coverage = found.coverages[POOLED]
    if gravest.code != wordings.FIGURES_LACK_ROWS.code or coverage is None:
        return [gravest]
    # Undrawn strata would be graver, so these rows are all that the coverage lacks.
    rows = counted(round(gravest.values["rows"]), "row")
    share = percent(1 - coverage)
    return [f"The figures leave out {share} of the detector's output ({rows}), which could not be drawn."]
