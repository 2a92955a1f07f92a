"""How often `bootstrap` refuses a table of true records, and how often it finds a row that is none.

    python -m benchmarks.stray_rows [TABLES] [SEED]

The tables are synthetic. They have 3 to 300 rows, ids or none, blanks, mixed codes and skewed amounts.
"""

import random
import statistics
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from jobs.formats.tables import write_csv
from jobs.formats.tables.reading import read_every_row
from jobs.formats.tables.strays import find_strays

Row = list[Any]

SIZES = [3, 4, 5, 6, 8, 12, 20, 40, 100, 300]
SYLLABLES = ["an", "bel", "cor", "da", "el", "fin", "go", "ha", "is", "jo"]
LABELS = ["Yhteensä", "Итого", "Razem", "Σ", "Whole sample", "All", None]


def name(rng: random.Random) -> str:
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))) for _ in range(rng.choice([1, 2, 2]))]
    return " ".join(words).title()


IDS: dict[str, Callable[[random.Random, int], Any]] = {
    "number": lambda rng, row: row + 1,
    "code": lambda rng, row: f"P{row:03}",
    "hash": lambda rng, row: f"{rng.getrandbits(40):010x}",
    "name": lambda rng, row: name(rng),
    "day": lambda rng, row: f"2024-{row // 28 + 1:02}-{row % 28 + 1:02}",
    "site": lambda rng, row: ["north", "south", "east", "far west"][row // 7 % 4],
}
MEASURES: dict[str, Callable[[random.Random], Any]] = {
    "hit": lambda rng: int(rng.random() < 0.6),
    "count": lambda rng: int(rng.expovariate(0.3)),
    "rating": lambda rng: rng.randint(1, 5),
    "score": lambda rng: round(rng.random(), 3),
    "amount": lambda rng: round(rng.lognormvariate(4, 1.5), 2),
}
OTHERS: dict[str, Callable[[random.Random], Any]] = {
    "answer": lambda rng: rng.choices(["yes", "no", "not sure", "Prefer not to say"], [9, 9, 2, 0.3])[0],
    "mixed": lambda rng: rng.choices([rng.randint(1, 40), "12b", "X", "refused"], [20, 2, 1, 1])[0],
    "remark": lambda rng: rng.choices([None, f"Ask {name(rng)}: was it late?"], [9, 1])[0],
}


def records(rng: random.Random) -> tuple[list[str], list[Row]]:
    key = rng.choice([*IDS, None])
    names = rng.sample(list(MEASURES), rng.randint(1, 4)) + rng.sample(list(OTHERS), rng.randint(0, 3))
    rng.shuffle(names)
    share_blank = rng.choice([0, 0, 0.05, 0.2])
    rows = []
    for number in range(rng.choice(SIZES)):
        cells = [None if rng.random() < share_blank else (MEASURES | OTHERS)[each](rng) for each in names]
        rows.append([IDS[key](rng, number), *cells] if key else cells)
    if rng.random() < 0.2:  # the last respondent gave up
        rows[-1][1:] = [None] * (len(rows[-1]) - 1)
    elif rng.random() < 0.2 and names[-1] in MEASURES:
        rows.sort(key=lambda row: row[-1] or 0)
    return [key, *names] if key else names, rows


def summary(header: list[str], rows: list[Row], label: Any, how: Callable[[list[float]], float]) -> Row:
    cells: Row = []
    for place, column in enumerate(header):
        numbers = [row[place] for row in rows if row[place] is not None]
        cells.append(round(how(numbers), 3) if column in MEASURES and numbers else None)
    return [label, *cells[1:]] if header[0] in IDS else cells


def with_strays(rng: random.Random, header: list[str], rows: list[Row]) -> dict[str, list[Row]]:
    label = rng.choice(LABELS)
    blanks = [None] * (len(header) - 1)
    half = len(rows) // 2
    note = rng.choice(["Source: field survey 2024", "Exported by the registry office", "* provisional"])
    subtotals = []
    for block in (rows[:half], rows[half:]):
        subtotals += [*block, summary(header, block, label, sum)]
    return {
        "units": [
            [rng.choice(["kg", "years", "points"]) if each in MEASURES else None for each in header],
            *rows,
        ],
        "questions": [[f"What is your {each}?" for each in header], *rows],
        "repeated header": [*rows[:half], list(header), *rows[half:]],
        "note": [*rows, [note, *blanks]],
        "total": [*rows, summary(header, rows, label, sum)],
        "total on top": [summary(header, rows, label, sum), *rows],
        "mean": [*rows, summary(header, rows, label, statistics.mean)],
        "subtotals": subtotals,
    }


def is_refused(header: list[str], rows: list[Row]) -> bool:
    table = read_every_row(write_csv(header, rows), "table", header)
    return any(stray.is_certain for stray in find_strays(table))


def main(tables: int = 2000, seed: int = 0) -> None:
    tried: Counter[tuple[str, bool]] = Counter()
    refused: Counter[tuple[str, bool]] = Counter()
    for number in range(tables):
        rng = random.Random(f"{seed} {number}")
        header, rows = records(rng)
        kind, spoiled = rng.choice(list(with_strays(rng, header, rows).items()))
        for case, content in (("only records", rows), (kind, spoiled)):
            tried[case, len(rows) >= 12] += 1
            refused[case, len(rows) >= 12] += is_refused(header, content)
    print(f"{'Refused':<18}{'3 to 8 rows':>14}{'12 to 300':>14}")
    for case in sorted({case for case, _ in tried}):
        shares = [f"{refused[case, is_long]} of {tried[case, is_long]}" for is_long in (False, True)]
        print(f"{case:<18}{shares[0]:>14}{shares[1]:>14}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
