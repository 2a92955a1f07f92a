"""Loaded by every Python process that has this folder on PYTHONPATH: submitters, pools and workers.

It is how tests add a job and watch or break real processes, with no hook in the product.
"""

import os
import sys

if os.environ.get("TEST_NO_POSIX"):  # before any of the program is imported
    from tests.support import no_posix

    no_posix.install()

from jobs.registry import JOBS, Entry

JOBS["toy"] = Entry("tests.support.toy:TOY", "Squares, slowly.")

if method_version := os.environ.get("TEST_METHOD_VERSION"):  # another method version means another release
    import services

    services.VERSION += f"+method{method_version}"

if open_log := os.environ.get("TEST_OPEN_LOG"):
    _descriptor = os.open(open_log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def _note_open(event, arguments):
        if event == "open" and not isinstance(arguments[0], int):
            os.write(_descriptor, os.fsencode(os.path.realpath(arguments[0])) + b"\n")

    sys.addaudithook(_note_open)

for absent in os.environ.get("TEST_ABSENT_MODULES", "").split():
    sys.modules[absent] = None  # importing it now fails, as if it were not installed

if host_name := os.environ.get("TEST_HOST_NAME"):  # as if the process had a container of its own
    import socket

    socket.gethostname = lambda: host_name

if skew := os.environ.get("TEST_CLOCK_SKEW"):  # in seconds; S3 refuses more than 900 either way
    import time

    import time_machine

    time_machine.travel(time.time() + float(skew), tick=True).start()

if os.environ.get("TEST_TRAPS"):
    from tests.support import traps

    traps.install(os.environ["TEST_TRAPS"])
