"""Starts the server of one study."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from jobs.rating.desk import Desk
from jobs.rating.links import Secret
from jobs.rating.log.writing import open_log
from jobs.rating.study import RatingStudy
from jobs.rating.web.app import build_app
from services.errors import InputError

SECONDS_TO_STOP = 5


@contextmanager
def open_desk(study: RatingStudy, log_path: Path) -> Iterator[Desk]:
    secret = Secret.beside(log_path)
    with open_log(log_path, study.family) as writer:
        yield Desk(study, writer, secret, str(log_path))


def address_of(host: str, port: int, url: str | None) -> str:
    """What the links begin with."""
    if url is not None:
        return _checked(url)
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_unspecified:
            raise InputError(
                f"--host {host} does not say by which name raters reach this machine. "
                f"Add it, as in --url http://my-machine:{port}."
            )
    name = f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}"


def _checked(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.lower())
        has_more = parts.path.strip("/") or parts.query or parts.fragment or parts.username
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not has_more:
            return f"{parts.scheme}://{parts.netloc}"
    raise InputError(f"--url {url}: give a scheme and a name and no path, as in https://rating.example.org.")


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        ) from None
    # Connections inherit it. Without it, a reply's body waits 40 ms for the headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def new_server(desk: Desk, url: str) -> uvicorn.Server:
    """Run it with `server.run([listener])`. One process serves everyone, so the log has one order."""
    config = uvicorn.Config(
        build_app(desk, url),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=60,
        timeout_graceful_shutdown=SECONDS_TO_STOP,
    )
    return uvicorn.Server(config)
