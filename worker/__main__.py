"""usage: python -m worker cpu|gpu|reduce [CELERY ARGUMENTS]"""

import sys

from services.broker import QUEUES
from services.errors import JobsError


def main() -> None:
    role, arguments = (sys.argv[1:] or [""])[0], sys.argv[2:]
    if role not in QUEUES:
        print(__doc__)
        sys.exit(0 if role in ("-h", "--help") else 2)
    try:
        from worker import roles  # importing the application reads the settings

        roles.start_worker(role, arguments)
    except JobsError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
