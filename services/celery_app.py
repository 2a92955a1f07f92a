"""The Celery application of clients and workers. It reaches the broker that JOBS_BROKER names, and no other.

Two libraries talk to that broker: redis-py for leases, and kombu for messages. They read a URL differently,
so redis-py's reading is handed to kombu piece by piece.
"""

from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from celery.loaders.app import AppLoader
from redis.connection import parse_url

from services.broker import CONNECT_SECONDS, MALFORMED_URL
from services.errors import InputError
from services.settings import Settings


class _NoConfigModule(AppLoader):  # type: ignore[misc]
    """Celery would import whatever CELERY_CONFIG_MODULE names, which belongs to some other application."""

    def read_configuration(self, env: str = "") -> dict[str, Any]:
        return {}


class _OwnBrokerOnly(Celery):  # type: ignore[misc]
    """Celery lets CELERY_BROKER_URL, its READ and WRITE forms and CELERY_RESULT_BACKEND beat any setting."""

    backend_cls = "disabled"  # results live in the store; a result backend loses them when they expire

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(url or self.conf.own_broker_url, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(url or self.conf.own_broker_url, **options)

    def producer_or_acquire(self, producer: Any = None) -> Any:
        """Always the pool's, which replaces a connection that fails. Beat would keep its own for ever."""
        return super().producer_or_acquire()


def broker_options(url: str) -> dict[str, Any]:
    """The arguments of a redis-py connection. With TLS, the server must prove its name unless told not to."""
    try:
        options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
    except ValueError:
        raise InputError(MALFORMED_URL) from None
    if url.startswith("rediss:"):
        options.setdefault("ssl_cert_reqs", "required")
        options.setdefault("ssl_check_hostname", options["ssl_cert_reqs"] != "none")
    return options


def _address_settings(url: str) -> dict[str, Any]:
    options = broker_options(url)
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    # Given `rediss://`, kombu checks no certificate. Given these options, it uses TLS and obeys them.
    plain_url = f"redis://{urlsplit(url).netloc}/{options.get('db', 0)}"
    return {"own_broker_url": plain_url, "broker_url": plain_url, "broker_use_ssl": tls or None}


def celery_app(settings: Settings) -> Celery:
    url = settings.require_broker()
    app = _OwnBrokerOnly("holdout-jobs", loader=_NoConfigModule, set_as_current=False, fixups=[])
    app.conf.update(
        **_address_settings(url),
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        task_default_queue="cpu",
        # If the connection breaks while a queue is declared, kombu's retry goes on with a closed channel.
        task_publish_retry=False,
        broker_transport_options={
            "socket_connect_timeout": CONNECT_SECONDS,
            "socket_timeout": settings.answer_seconds,
            "max_retries": 1,
            "interval_start": 0,
            # Leases bring a lost message back, so kombu need not list unacknowledged ones in Redis. If its
            # request to strike one off that list fails, it counts the message against the worker for ever.
            "ack_emulation": False,
            # How long a link that has gone silent, without closing, is waited on.
            "health_check_interval": max(1, round(settings.lease_seconds / 2)),
        },
    )
    return app
