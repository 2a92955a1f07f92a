"""What `state-validation` publishes: its results as CSV, JSON and a page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from jobs.notes import Note, with_codes
from jobs.notes.numbers import count, from_to, percent, with_limits
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.warning_study.protocol.estimates import Figure
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.protocol.wordings import SHARE
from jobs.warning_study.state import first_screen, wordings
from jobs.warning_study.state.cautions import cautions_of
from jobs.warning_study.state.columns import Columns
from jobs.warning_study.state.estimands import MAIN, Key
from jobs.warning_study.state.ratings import reading
from jobs.warning_study.state.results import Validation

READINGS = {True: "yes", False: "no", None: "unknown"}
SHARES = ("precision", "recall", "share")
KAPPAS = ("kappa", "kappa_weighted")


def publication(found: Validation, run: str) -> Publication:
    pooled = [key for key in found.figures if key.regime == POOLED and key.variant == MAIN]
    shares = [key for key in pooled if key.estimand in SHARES]
    kappas = [key for key in pooled if key.estimand in KAPPAS]

    headline = _headline(found)
    results = _results_sheet(found, run)
    confusion = _confusion_sheet(found)
    answers = _answers_sheet(found.columns)
    weighting = (
        "Each window weighs 1/π, so figures are at the prevalence of the rows that had a chance of being "
        "drawn. Coverage is their share of the frame. Intervals resample devices. The registered "
        "one stands beside each estimate. The plot shows the interval for shares, which holds its level near "
        "0 and 1, and allows for misses that were not drawn."
    )
    of_confusion = "Rows and shares are weighted estimates for the frame, with 95% intervals."
    notes = cautions_of(found)
    return Publication(
        title="State validation",
        main="results.json",
        document={
            **with_codes("headline", headline),
            "results": results.records(),
            "confusion": confusion.records(),
            "left_out": found.left_out(),
            "answers": answers.records(),
        },
        lead=[*headline, _recall_intervals(found)],
        in_full=first_screen.in_full(found),
        cautions=notes,
        sections=[
            Section(
                "Against the raters", [weighting], _shown(found, shares), first_screen.forest(found, shares)
            ),
            Section("Confusion table", [of_confusion], _confusion_shown(confusion)),
            Section("Rater agreement", ["Cohen's kappa, before adjudication."], _shown(found, kappas)),
            Section("Answers", ["Check that each word is read as it was meant."], answers),
            Section("Every regime and sensitivity", parts=_variant_sections(found)),
        ],
        tables={
            "results.csv": results,
            "confusion.csv": confusion,
            "waiting.csv": _waiting_sheet(found.columns),
        },
        answer=first_screen.answer(found, notes),
        summary=_shown(found, [*shares, *kappas]).only("figure", "estimate", "interval for shares", "n"),
    )


def _headline(found: Validation) -> list[Note]:
    def worded(estimand: str, definition: str) -> Note:
        return found.figures[Key(estimand, definition)].in_words(SHARE)

    settings = found.study.state
    lines = []
    for name in settings.truths:
        line = wordings.AGAINST_TRUTH(
            definition=name,
            states=settings.positive,
            precision=worded("precision", name),
            recall=worded("recall", name),
        )
        lines.append(line)
    for name, statement in settings.blind_spots.items():
        line = wordings.BLIND_SPOT(
            statement=statement,
            definition=name,
            recall=worded("recall", name),
        )
        lines.append(line)
    return lines


def _recall_intervals(found: Validation) -> Note:
    settings = found.study.state
    intervals = []
    for name in dict.fromkeys([*settings.truths, *settings.blind_spots]):
        figure = found.shares.get(Key("recall", name), Figure(None))
        intervals.append(wordings.INTERVAL_OF_DEFINITION(definition=name, interval=figure.interval(SHARE)))
    return wordings.RECALL_INTERVALS(intervals=intervals)


def _results_sheet(found: Validation, run: str) -> Sheet:
    rows = []
    for key, figure in found.figures.items():
        row = {
            **key._asdict(),
            "estimate": figure.estimate,
            "ci_low": figure.ci_low,
            "ci_high": figure.ci_high,
            "n": figure.n,
            "coverage": found.coverage(key),
            "descriptive": found.is_descriptive(key),
            "devices": figure.devices,
            "effective_sample_size": figure.effective_sample_size,
            "undefined_resamples": figure.undefined_resamples,
            "warnings": figure.warnings,
            "run": run,
            **found.share_interval(key),
        }
        rows.append(row)
    return Sheet.of(rows, note_columns=["warnings"])


def _confusion_sheet(found: Validation) -> Sheet:
    columns = found.columns
    truth = columns.settings.truths[0]
    answers = {"yes": 1, "no": 0}
    rows = []
    for state, word in product(columns.settings.states, answers):
        is_counted = (columns.states == state) & (columns.human[truth] == answers[word])
        weights = columns.weights[is_counted].tolist()
        key = Key(f"confusion_{word}", truth, state)
        figure = found.figures[key]
        row = {
            "state": state,
            "definition": truth,
            "human": word,
            "windows": len(weights),
            "rows": sum(weights, 0.0),
            "share": figure.estimate,
            "ci_low": figure.ci_low,
            "ci_high": figure.ci_high,
            **found.share_interval(key),
        }
        rows.append(row)
    return Sheet.of(rows)


def _confusion_shown(confusion: Sheet) -> Sheet:
    """The file has a column for each end of an interval, and the page one for both."""
    rows = []
    for row in confusion.rows:
        registered = _between(row["ci_low"], row["ci_high"])
        for_shares = _between(row["share_ci_low"], row["share_ci_high"])
        rows.append({**row, "registered interval": registered, "interval for shares": for_shares})
    counts = ("state", "definition", "human", "windows", "rows")
    shown = Sheet([*counts, "share", "registered interval", "interval for shares"], rows)
    return shown.showing(percent, "share").showing(count, "rows")


def _between(low: float | None, high: float | None) -> str | None:
    return None if low is None or high is None else from_to((low, high))


def _waiting_sheet(columns: Columns) -> Sheet:
    """Sorted by id, since raters may get this list, and the manifest's order would show them the states."""
    ids = [clip.clip_id for clip in columns.clips]
    windows = dict(zip(ids, columns.windows, strict=True))
    rows = []
    for clip_id in sorted(windows):
        for name, definition in columns.settings.definitions.items():
            needs = windows[clip_id].verdict(definition).waiting_for
            if needs:
                rows.append({"clip_id": clip_id, "definition": name, "needs": needs})
    return Sheet(["clip_id", "definition", "needs"], rows)


def _answers_sheet(columns: Columns) -> Sheet:
    """How each definition read each word of its field."""
    rows = []
    for name, definition in columns.settings.definitions.items():
        counts: Counter[tuple[str, str]] = Counter()
        for rating in columns.ratings.current:
            read_as = READINGS[reading(rating.answers, definition)]
            counts[read_as, rating.typed[definition.field]] += 1
        for (read_as, answer), records in sorted(counts.items()):
            rows.append({"definition": name, "answer": answer, "read_as": read_as, "records": records})
    return Sheet(["definition", "answer", "read_as", "records"], rows)


def _shown(found: Validation, keys: Sequence[Key]) -> Sheet:
    """These rows as the page and the terminal show them."""
    rows = []
    for key in keys:
        figure = found.figures[key]
        for_shares = found.shares.get(key, Figure(None))
        coverage = found.coverage(key)
        row = {
            "figure": first_screen.title(key),
            "regime": key.regime,
            "estimate": _with_interval(figure, key),
            "interval for shares": _between(for_shares.ci_low, for_shares.ci_high),
            "n": figure.n,
            "effective n": figure.effective_sample_size,
            "coverage": None if coverage is None else percent(coverage),
            "descriptive": found.is_descriptive(key),
        }
        rows.append(row)
    sheet = replace(Sheet.of(rows), titles={"estimate": "estimate (registered 95% interval)"})
    return sheet.showing("{:,.1f}".format, "effective n")


def _with_interval(figure: Figure, key: Key) -> str:
    unit = wordings.KAPPA if key.estimand in KAPPAS else SHARE
    text = with_limits(figure.estimate, figure.ci, lambda value: unit(value=value))
    return f"{text}, fragile" if figure.is_fragile else text


def _variant_sections(found: Validation) -> list[Section]:
    by_variant = defaultdict(list)
    for key in found.figures:
        by_variant[key.variant].append(key)

    sections = []
    for variant, keys in by_variant.items():
        title = variant.replace("_", " ").capitalize()
        sections.append(Section(title, sheet=_shown(found, keys), folded=True))
    return sections
