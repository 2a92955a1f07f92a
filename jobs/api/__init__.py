"""Submitting and verifying, for Python callers and for the commands alike.

submitting.py   `jobs.submit`: turns keyword arguments into a job's options
running.py      from parsed options to a `Result`; the `submit` command comes in here too
verifying.py    `jobs.verify`, which the `verify` command calls
order.py        the parser of a job's options
options.py      how a value from Python or TOML becomes an option's text
config.py       reads `jobs.toml`
"""
