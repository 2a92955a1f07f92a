"""What a reader must know before quoting any figure of a state validation."""

from collections.abc import Iterator

from jobs.notes import Note
from jobs.warning_study.protocol import words
from jobs.warning_study.protocol.records import with_lines
from jobs.warning_study.protocol.state_settings import POSITIVE, UNKNOWN
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.state import wordings
from jobs.warning_study.state.columns import Columns
from jobs.warning_study.state.estimands import Key
from jobs.warning_study.state.results import Validation
from jobs.warning_study.streams.faults import guard_cautions

NOTABLE_FALL = 0.1


def cautions_of(found: Validation) -> list[Note]:
    return [
        *found.columns.manifest.cautions(),
        *guard_cautions(found.columns.clips),
        *_undrawn_misses(found.columns),
        *_uncovered_rows(found),
        *_low_kappas(found),
        *_left_out(found),
        *_doubtful_answers(found),
        *_unlisted_raters(found.columns),
    ]


def _undrawn_misses(columns: Columns) -> Iterator[Note]:
    """A bootstrap cannot see a miss that was never drawn, so recall's interval may be far too narrow.

    This asks what recall would be if the heaviest true negative had been a miss.
    """
    weights = columns.weights
    is_positive = columns.in_state(POSITIVE)
    for name in columns.settings.truths:
        is_yes = columns.human[name] == 1
        is_no = columns.human[name] == 0
        detected = weights[is_yes & is_positive].sum()
        total = weights[is_yes].sum()
        if not total:
            continue
        heaviest = weights[is_no & ~is_positive].max(initial=0)
        recall = detected / total
        lowered = detected / (total + heaviest)
        if recall - lowered > NOTABLE_FALL:
            yield wordings.ONE_MORE_MISS(definition=name, recall=recall, lowered=lowered)


def _uncovered_rows(found: Validation) -> Iterator[Note]:
    in_no_cell = found.of_the_frame("rows_in_no_cell")
    if in_no_cell:
        yield wordings.FIGURES_LACK_ROWS(rows=in_no_cell)
    undrawn = found.of_the_frame("rows_in_undrawn_strata")
    if undrawn:
        yield wordings.FIGURES_LACK_STRATA(rows=undrawn, coverage=found.coverages[POOLED])


def _low_kappas(found: Validation) -> Iterator[Note]:
    target = found.study.state.kappa_target
    for name in found.study.state.kappa:
        kappa = found.figures[Key("kappa", name, state="")].estimate
        if kappa is None:
            yield wordings.UNDEFINED_KAPPA(name=name, target=target)
        elif kappa < target:
            yield wordings.LOW_KAPPA(name=name, kappa=kappa, target=target)


def _left_out(found: Validation) -> Iterator[Note]:
    counts = []
    for name, windows in found.left_out().items():
        if windows:
            counts.append(wordings.WINDOWS_OF_DEFINITION(definition=name, windows=windows))
    if counts:
        yield wordings.WINDOWS_LEFT_OUT(counts=counts)


def _doubtful_answers(found: Validation) -> Iterator[Note]:
    settings = found.study.state
    for field in sorted(settings.needed_fields()):
        yes = settings.yes_answers(field)
        is_open = not settings.fields[field]
        unknown: dict[str, int] = {}
        nearly_yes: dict[str, int] = {}
        for rating in found.columns.ratings.current:
            typed = rating.typed[field]
            answer = rating.answers[field]
            is_no = answer != UNKNOWN and answer not in yes
            if answer == UNKNOWN and typed != UNKNOWN:
                unknown.setdefault(typed, rating.line)
            elif is_no and is_open and words.resembles(typed, yes):
                nearly_yes.setdefault(typed, rating.line)
        if unknown:
            yield wordings.READ_AS_UNKNOWN(field=field, answers=with_lines(unknown))
        if nearly_yes:
            yield wordings.NEARLY_A_YES(field=field, yes=yes, answers=with_lines(nearly_yes))


def _unlisted_raters(columns: Columns) -> Iterator[Note]:
    if columns.ratings.unlisted:
        yield wordings.UNLISTED_RATERS(raters=with_lines(columns.ratings.unlisted))
