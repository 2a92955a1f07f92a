"""Where `holdout-jobs` and `python -m jobs` begin."""

from services.startup import own_this_process


def start() -> None:
    own_this_process()
    from jobs.cli.main import main

    main()


if __name__ == "__main__":
    start()
