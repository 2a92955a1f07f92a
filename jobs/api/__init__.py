"""Submitting and verifying, for Python callers and for the commands alike.

submitting.py   `jobs.submit`: turns keyword arguments into a job's options
running.py      from parsed options to a `Result`; the `submit` command comes in here too
verifying.py    `jobs.verify`, which the `verify` command calls
options.py      which options a job has, and how Python's and TOML's values become theirs
config.py       reads `jobs.toml`
"""
