"""A network link that a test may break: a small TCP proxy on loopback, in front of one of its servers."""

import re
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

RESET_ON_CLOSE = struct.pack("ii", 1, 0)
GO_AHEAD = b"HTTP/1.1 100 Continue\r\n\r\n"  # S3 says this before a request's body, so it is no answer


def s3_error(status, code):
    body = f"<Error><Code>{code}</Code><Message>A made-up fault</Message></Error>"
    head = f"HTTP/1.1 {status} {code}\r\nContent-Length: {len(body)}\r\nConnection: close"
    return f"{head}\r\n\r\n{body}".encode()


@dataclass(eq=False)
class Trigger:
    """A fault that waits for one request."""

    pattern: bytes
    delivered: bool  # the server acts on the request, and only its answer is lost
    answer: bytes | None  # what the client gets in place of a reset
    has_struck: bool = False


class Link:
    def __init__(self, server_port):
        self.server_port = server_port  # of new connections
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.delay = 0  # seconds, for each piece of each request
        self.delayed_pieces = 0
        self._triggers = []
        self._connections = set()
        self._lock = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def reset_at(self, pattern, *, delivered=False):
        """Reset the next connection that sends something like `pattern`."""
        return self.answer_at(pattern, None, delivered=delivered)

    def answer_at(self, pattern, answer, *, delivered=False):
        """Give the next request like `pattern` this answer, and close its connection."""
        trigger = Trigger(pattern, delivered, answer)
        with self._lock:
            self._triggers.append(trigger)
        return trigger

    def disarm(self):
        with self._lock:
            self._triggers.clear()

    def go_silent(self):
        """Leave every present connection half open: nothing passes, and neither end is told.

        Returns a function that says whether anything has been lost on them.
        """
        silenced = [connection for connection in self._connections.copy() if not connection.is_silent]
        for connection in silenced:
            connection.is_silent = True
        return lambda: any(connection.has_lost_data for connection in silenced)

    def reset_all(self):
        for connection in self._connections.copy():
            connection.reset()

    def kill(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.reset_all()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.server_port)) as server:
            connection = _Connection(client, server)
            self._connections.add(connection)
            answers = threading.Thread(target=connection.pass_answers, daemon=True)
            answers.start()
            with suppress(OSError):
                self._pass_requests(connection)
            connection.reset()
            answers.join()
            self._connections.discard(connection)

    def _pass_requests(self, connection):
        while data := connection.client.recv(1 << 16):
            if connection.is_silent:
                connection.has_lost_data = True
                continue
            if self.delay:
                self.delayed_pieces += 1
                time.sleep(self.delay)
            if connection.doomed_by is None:
                connection.doomed_by = self._take_trigger(data)
            if connection.doomed_by and not connection.doomed_by.delivered:
                connection.strike()
            else:
                connection.server.sendall(data)

    def _take_trigger(self, data):
        with self._lock:
            for trigger in self._triggers:
                if re.search(trigger.pattern, data):
                    self._triggers.remove(trigger)
                    return trigger
        return None


class _Connection:
    def __init__(self, client, server):
        self.client = client
        self.server = server
        self.is_silent = False
        self.has_lost_data = False
        self.doomed_by = None
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def pass_answers(self):
        with suppress(OSError):
            while data := self.server.recv(1 << 16):
                if self.is_silent:
                    self.has_lost_data = True
                elif self.doomed_by and data != GO_AHEAD:
                    self.strike()
                else:
                    self.client.sendall(data)
        if not self.is_silent:
            with suppress(OSError):
                self.client.shutdown(socket.SHUT_RDWR)

    def strike(self):
        self.is_silent = True
        self.doomed_by.has_struck = True
        if self.doomed_by.answer is None:
            self.reset()
        else:
            self.client.sendall(self.doomed_by.answer)
            self.client.shutdown(socket.SHUT_WR)

    def reset(self):
        """Wakes both threads. The reset itself goes out when the client's socket is then closed."""
        with suppress(OSError):
            self.client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
            self.client.shutdown(socket.SHUT_RD)
        with suppress(OSError):
            self.server.shutdown(socket.SHUT_RDWR)
