"""Seeded random faults against real Redis, MinIO, workers and local pools.

__main__.py   the command: five arenas side by side, and the totals
arena.py      one installation, with a supervisor that starts dead workers again
rounds.py     a few runs, the faults that befall them, and the calm in which they must end
faults/       every kind of fault, and how it is known to have struck
trial.py      one run: its submitters, and the judgement on it
"""
