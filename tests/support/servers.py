"""Real Redis, MinIO and worker processes, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import closing, suppress

import boto3
import redis

from tests.support.program import ROOT

PASSWORD = "loopback-only-secret"


class MissingServerError(Exception):
    pass


def find_program(name):
    found = shutil.which(name) or shutil.which(name, path=ROOT / ".servers" / "bin")
    if found is None:
        raise MissingServerError(
            f"{name} is not installed. Put it on PATH, or install micromamba or conda and run `make servers`."
        )
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, timeout=90):
    deadline = time.monotonic() + timeout
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return answer


class Process:
    """A process in a group of its own, so that it can be ended together with its children."""

    def __init__(self, command, folder, environment):
        self.command, self.folder, self.environment = command, folder, environment
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log_path = folder / "log"
        self.process = None

    def launch(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def is_ready(self):
        raise NotImplementedError

    def wait_ready(self):
        def ready():
            assert self.process.poll() is None, self.log()
            return self.is_ready()

        wait_until(ready, self.command)
        return self

    def start(self):
        return self.launch().wait_ready()

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def log(self):
        return self.log_path.read_text(errors="replace")


class Redis(Process):
    """It keeps nothing on disk, so it always restarts empty."""

    def __init__(self, folder, *more_options):
        self.port = free_port()
        self.url = self.url_at(self.port)
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD, "--save", ""]
        super().__init__([find_program("redis-server"), *options, *map(str, more_options)], folder, None)

    @staticmethod
    def url_at(port):
        return f"redis://:{PASSWORD}@127.0.0.1:{port}/0"

    def client(self):
        return closing(redis.Redis.from_url(self.url, decode_responses=True))

    def is_ready(self):
        with suppress(redis.ConnectionError), self.client() as client:
            return client.ping()
        return False

    def settings(self):
        return {"JOBS_BROKER": self.url}


class Minio(Process):
    def __init__(self, folder):
        self.port = free_port()
        address = f"127.0.0.1:{self.port}"
        self.url = f"http://{address}"
        environment = {
            "HOME": str(folder),
            "MINIO_ROOT_USER": "holdout",
            "MINIO_ROOT_PASSWORD": PASSWORD,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        super().__init__([find_program("minio"), "server", "data", "--address", address], folder, environment)

    def is_ready(self):
        try:
            with urllib.request.urlopen(f"{self.url}/minio/health/cluster", timeout=2):
                return True
        except urllib.error.HTTPError as error:
            error.close()
        except OSError:
            pass
        return False

    def client(self):
        keys = {"aws_access_key_id": "holdout", "aws_secret_access_key": PASSWORD}
        return closing(boto3.client("s3", endpoint_url=self.url, region_name="us-east-1", **keys))

    def settings(self):
        """The settings of a new, empty store."""
        bucket = f"test-{uuid.uuid4().hex}"
        with self.client() as client:
            client.create_bucket(Bucket=bucket)
        return {
            "JOBS_STORE": f"s3://{bucket}/study",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "holdout",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
        }


class Worker(Process):
    """`python -m worker ROLE`, in an empty folder."""

    def __init__(self, role, folder, environment, *arguments):
        super().__init__([sys.executable, "-m", "worker", role, *arguments], folder, environment)

    def events(self, name):
        lines = [line for line in self.log().splitlines(keepends=True) if line[0] == "{" and line[-1] == "\n"]
        return [record for record in map(json.loads, lines) if record["event"] == name]

    def is_ready(self):
        return bool(self.events("worker_ready"))
