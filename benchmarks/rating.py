"""How long 50 raters wait for their answers to be stored: `python -m benchmarks.rating`.

`rate serve` runs as a process on a warning study, and this process plays every rater over loopback, each on
their own connection. A wait runs from sending an answer to having its whole reply. Each rater also fetches
the frames and the video of every task, and the owner's page asks for progress and agreement every 5 s.

Beside it stands the floor: a bare Starlette route on uvicorn that appends each answer and flushes it.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from jobs.demo.study_folder import write_study
from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.rating.clips.record import RenderedClip, moment_digest, record_path
from jobs.rating.log.reading import read_log
from services.digests import digest_bytes
from tests.support.servers import free_port

SERVE = ["-m", "jobs", "rate", "serve", "--study=study.toml", "--manifest=manifest.csv", "--clips=clips"]
VIDEO_BYTES = 1_000_000
PACES = {"an answer every 10 s each": 10, "an answer a second each": 1, "all in the same instant": 0}
FLOOR = """
import os, sys, uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
file = open("floor.jsonl", "ab", buffering=0)
async def store(request):
    file.write(await request.body() + b"\\n")
    os.fsync(file.fileno())
    return JSONResponse({})
app = Starlette(routes=[Route("/", store, methods=["POST"])])
uvicorn.run(app, port=int(sys.argv[1]), log_level="error", timeout_keep_alive=60)
"""


def write_folder(folder, raters, clips):
    """The server does not decode a video, so one file of random bytes stands for all."""
    names = json.dumps([f"R{number}" for number in range(raters)])
    write_study(folder, "A benchmark", tables=f"[labels]\nraters = {names}\n")
    rows = [(f"c{number}", "S3", "manual", "car", f"r{number}", 100, "all", 1) for number in range(clips)]
    columns = ["clip_id", "set", "regime", "device", "route", "t", "cell", "pi"]
    (folder / "manifest.csv").write_bytes(write_csv(columns, rows))
    video = random.Random(0).randbytes(VIDEO_BYTES)
    (folder / "video").write_bytes(video)
    (folder / "clips/records").mkdir(parents=True)
    shared = {"sha256": digest_bytes(video), "frame_times": [frame / 20 for frame in range(200)], "flags": []}
    shared |= {"width": 2, "height": 2, "duration": 10, "anchor": 0, "hold": 0, "request": "", "videos": ""}
    for number in range(clips):
        for cut in ("prefix", "event"):
            record = RenderedClip(
                clip_id=f"c{number}", task=cut, moment=moment_digest(f"r{number}", 100), **shared
            )
            (folder / "clips" / record.file).hardlink_to(folder / "video")
            record_path(folder / "clips", record.clip_id, cut).write_bytes(dump_json(record))


class Connection:
    """The least HTTP that will do, so that the raters take little of the machine from the server."""

    @classmethod
    async def open(cls, port, token=""):
        self = cls()
        self.token = token
        for _ in range(1200):
            try:
                self.reader, self.writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 21)
                return self
            except ConnectionRefusedError:
                await asyncio.sleep(0.1)
        raise TimeoutError("the server did not start")

    async def ask(self, path, body=None):
        content = b"" if body is None else json.dumps(body).encode()
        head = f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        head += f"Authorization: Bearer {self.token}\r\nContent-Length: {len(content)}\r\n\r\n"
        self.writer.write(head.encode() + content)
        reply = await self.reader.readuntil(b"\r\n\r\n")
        assert reply.startswith(b"HTTP/1.1 200"), reply
        return await self.reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))


def answer_to(task):
    is_prefix = task["form"]["questions"][0]["name"] == "prompt_warranted_now"
    return {"values": {"prompt_warranted_now": "D"} if is_prefix else {"event_type": ["none"]}}


async def rate(connection, rounds, wait_for_turn, waits):
    state = json.loads(await connection.ask("/api/queue"))
    for _ in range(rounds):
        task = state["queue"][0]
        for media in ("frames", "video"):
            await connection.ask(f"/api/tasks/{task['id']}/{media}")
        await wait_for_turn()
        start = time.perf_counter()
        reply = await connection.ask(f"/api/tasks/{task['id']}/answer", answer_to(task))
        waits.append(time.perf_counter() - start)
        state = json.loads(reply)


async def post(connection, rounds, wait_for_turn, waits):
    for _ in range(rounds):
        await wait_for_turn()
        start = time.perf_counter()
        await connection.ask("/", {"values": {"prompt_warranted_now": "D"}})
        waits.append(time.perf_counter() - start)


async def watch(connection):
    while True:
        await connection.ask("/api/owner")
        await asyncio.sleep(5)


async def measure(work, connections, rounds, pace):
    """`pace` is a rater's mean seconds an answer. With none, all answer in the same instant."""
    barrier = asyncio.Barrier(len(connections))
    chance = random.Random(1)

    async def wait_for_turn():
        await (asyncio.sleep(chance.uniform(0.5, 1.5) * pace) if pace else barrier.wait())

    waits = []
    await asyncio.gather(*(work(each, rounds, wait_for_turn, waits) for each in connections))
    return np.array(waits) * 1000


async def compare(ports, tokens, rounds, server):
    owner_token, *raters = tokens
    owner = await Connection.open(ports[0], owner_token)
    watcher = asyncio.create_task(watch(owner))
    print("| Raters | Server | Median | 95% | Longest | Within 100 ms |\n|---|---|---|---|---|---|")
    before = sum(server.cpu_times()[:2])
    for name, pace in PACES.items():
        for label, work, port in (("rate serve", rate, ports[0]), ("floor", post, ports[1])):
            connections = [await Connection.open(port, token) for token in raters]
            waits = await measure(work, connections, rounds, pace)
            for connection in connections:
                connection.writer.close()
            median, high, longest = np.percentile(waits, [50, 95, 100])
            share = np.mean(waits <= 100)
            print(f"| {name} | {label} | {median:.0f} ms | {high:.0f} ms | {longest:.0f} ms | {share:.1%} |")
    watcher.cancel()
    owner.writer.close()
    answers = len(PACES) * rounds * len(raters)
    used = sum(server.cpu_times()[:2]) - before
    print(f"\nThe server's CPU for each answer with its video: {1000 * used / answers:.1f} ms.")
    return answers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=10, help="answers of each rater, at each pace")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".") as scratch:  # the system's temporary folder may be in memory
        folder = Path(scratch).absolute()
        write_folder(folder, options.raters, clips=2 * options.raters * options.rounds)
        links = subprocess.run(
            [sys.executable, *SERVE, "--links"], cwd=folder, capture_output=True, check=True
        )
        tokens = re.findall(r"#(\w+)", links.stdout.decode())[: options.raters + 1]
        ports = free_port(), free_port()
        commands = [[*SERVE, f"--port={ports[0]}"], ["-c", FLOOR, str(ports[1])]]
        servers = [psutil.Popen([sys.executable, *each], cwd=folder) for each in commands]
        try:
            answers = asyncio.run(compare(ports, tokens, options.rounds, servers[0]))
        finally:
            for server in servers:
                server.kill()
                server.wait()
        log = read_log((folder / "ratings.jsonl").read_bytes(), "the log", family="warning-study")
        assert len(log.answers) == answers
    print(f"All {answers:,} answers are in the log. {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    main()
