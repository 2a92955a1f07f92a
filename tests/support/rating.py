"""The real rating server on loopback, in a thread, and people who talk to it as their pages do."""

import threading
from contextlib import contextmanager

import httpx

from jobs.rating.web.server import listen, new_server, open_desk


class Person:
    def __init__(self, server, link):
        self.server = server
        self.link = link
        self.token = link.partition("#")[2]

    def ask(self, path, body=None, status=200, **headers):
        headers["Authorization"] = f"Bearer {self.token}"
        response = self.server.http.request(
            "GET" if body is None else "POST", path, json=body, headers=headers
        )
        self.server.responses.append((self, response))
        assert status in (None, response.status_code), f"{response.status_code}: {response.text[:300]}"
        return response

    def state(self):
        return self.ask("/api/queue").json()

    def task(self):
        return next(iter(self.state()["queue"]), None)

    def answer(self, turn_id, values, status=200, **more):
        return self.ask(f"/api/tasks/{turn_id}/answer", {"values": values, **more}, status).json()

    def work(self, answer_of, at_most=10_000):
        """Look at each task and answer it with `answer_of(task)`, which gets what the rater does not."""
        state = self.state()
        for _ in range(at_most):
            if not state["queue"]:
                break
            shown = state["queue"][0]
            for media in ("video", "frames") if "video" in shown else ("pictures/0",):
                self.ask(f"/api/tasks/{shown['id']}/{media}")
            state = self.answer(shown["id"], answer_of(self.server.task(shown["id"])))
        return state

    def order(self, action, text="", status=200):
        return self.ask("/api/owner", {"action": action, "text": text}, status).json()


class Server:
    def __init__(self, desk, url, http):
        self.desk = desk
        self.url = url
        self.http = http
        self.responses = []
        self.owner = Person(self, desk.links.of_owner(url))

    def __getitem__(self, name):
        return Person(self, self.desk.links.of_person(name, self.url))

    def task(self, turn_id):
        return self.desk.queues.turns[turn_id].task

    def id_of(self, rater, item, kind):
        """The id that a task has or will have, which a rater cannot work out."""
        return self.desk.secret.name("answer", (rater, item, kind), [])

    def everyone_works(self, answer_of):
        for name in self.desk.study.people:
            self[name].work(answer_of)


@contextmanager
def serving(study, log_path, port=0):
    with listen("127.0.0.1", port) as listener, open_desk(study, log_path) as desk:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = new_server(desk, url)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
                yield Server(desk, url, http)
        finally:
            server.should_exit = True
            thread.join()
