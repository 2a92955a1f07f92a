"""A network link that a test may break: a small TCP proxy on loopback, in front of one of its servers."""

import socket
import struct
import threading
import time
from contextlib import suppress

RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Link:
    def __init__(self, server_port):
        self._server = ("127.0.0.1", server_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.delay = 0  # seconds, for each piece of each request
        self.resets = 0
        self._trigger = None
        self._connections = set()
        self._lock = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def reset_at(self, text, *, delivered=False):
        """Reset the next connection that sends `text`. If it is `delivered`, only its answer is lost."""
        self._trigger = (text, delivered)

    def disarm(self):
        self._trigger = None

    def go_silent(self):
        """Leave every present connection half open: nothing passes, and neither end is told."""
        for connection in self._connections.copy():
            connection.is_silent = True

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
        with suppress(OSError), client, socket.create_connection(self._server) as server:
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
                continue
            time.sleep(self.delay)
            trigger = self._take_trigger(data)
            if trigger is None:
                connection.server.sendall(data)
                continue
            connection.is_silent = True
            _, delivered = trigger
            if delivered:
                connection.server.sendall(data)
                time.sleep(0.05)
            return

    def _take_trigger(self, data):
        with self._lock:
            trigger = self._trigger
            if trigger is None or trigger[0] not in data:
                return None
            self._trigger = None
            self.resets += 1
            return trigger


class _Connection:
    def __init__(self, client, server):
        self.client, self.server = client, server
        self.is_silent = False
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def pass_answers(self):
        with suppress(OSError):
            while data := self.server.recv(1 << 16):
                if not self.is_silent:
                    self.client.sendall(data)
            if not self.is_silent:
                self.client.shutdown(socket.SHUT_RDWR)

    def reset(self):
        """Wakes both threads. The reset itself goes out when the client's socket is then closed."""
        with suppress(OSError):
            self.client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
            self.client.shutdown(socket.SHUT_RD)
        with suppress(OSError):
            self.server.shutdown(socket.SHUT_RDWR)
