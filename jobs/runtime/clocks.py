"""Dates the records that release 0.1.0 stamped with its own host's clock, which may have been wrong."""

from datetime import datetime, timedelta

# No clock is taken to be slower than this. A wrong time zone gives less.
MOST_LAG = timedelta(days=1)


def by_the_store(claimed: datetime, stored: datetime) -> datetime:
    """When a record was written, from the time in it and the time that the store gives its object.

    The store's time counts, unless it is so much later that the store must have been copied since.
    """
    was_copied = stored - claimed > MOST_LAG
    return claimed if was_copied else stored
