"""The Celery engine. The store holds the truth; Redis holds only messages and leases.

dispatch.py   sends a run's messages, and sends lost ones again
work.py       what a worker does with one message
waiting.py    a client that follows a run to its end
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from services.settings import Settings
from services.store import Store

if TYPE_CHECKING:
    from jobs.runtime.cluster.dispatch import Cluster


@contextmanager
def connect(settings: Settings, store: Store) -> Iterator["Cluster"]:
    """Connect to the broker. Raises `UnreachableError` if it does not answer."""
    from jobs.runtime.cluster.dispatch import Cluster  # a local run never pays for importing Celery

    with closing(Cluster(settings, store)) as cluster:
        cluster.broker.call(lambda client: client.ping())
        yield cluster
