"""Stands in for a container engine: runs each service of a resolved compose file as a plain process.

A service gets its own command, its own environment and no other, a host name and an empty working folder.
Every address that it listens on or calls is moved to a free port of loopback. Images, users and networks
are not imitated, except that the `cpu` image lacks the model libraries.
"""

import graphlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.program import ROOT, WITH_TEST_HOOKS
from tests.support.servers import Process, find_program, free_port, wait_until

MODEL_LIBRARIES = "torch torchvision segmentation_models_pytorch safetensors onnx onnxruntime transformers"


def dockerfile_health_check(target):
    stage = (ROOT / "Dockerfile").read_text().partition(f" AS {target}\n")[2].partition("\nFROM ")[0]
    return json.loads(re.search(r"(?m)^HEALTHCHECK .* CMD (\[.*\])$", stage)[1])


class Containers:
    def __init__(self, services, folder):
        self.services = services
        self.folder = folder
        self.processes = {}
        # By service: the port inside its container, and the one that stands for it.
        self.ports = {}
        for name, service in services.items():
            for port in service.get("ports", []):
                self.ports[name] = (port["target"], free_port())

    def address(self, name):
        return f"127.0.0.1:{self.ports[name][1]}"

    def up(self):
        """Start the services that have no profile, each once its `depends_on` holds, and wait for health."""
        needs = {}
        for name, service in self.services.items():
            if not service.get("profiles"):
                needs[name] = service.get("depends_on", {})
        for name in graphlib.TopologicalSorter(needs).static_order():
            self._start(name, self.services[name]["command"])
        for name in needs:
            if self._health_check(name):
                self._wait_until_healthy(name)

    def run(self, name, *arguments):
        """As `docker compose run NAME ARGUMENTS`. Returns the exit code and the output."""
        process = self._start(name, arguments)
        return process.process.wait(timeout=240), process.log()

    def down(self):
        for process in self.processes.values():
            process.kill()

    def is_healthy(self, name):
        process = self.processes[name]
        check = self._health_check(name)
        done = subprocess.run(check, cwd=process.folder, env=process.environment, capture_output=True)
        return done.returncode == 0

    def _start(self, name, arguments):
        service = self.services[name]
        for other, need in service.get("depends_on", {}).items():
            self._wait_for(other, need["condition"])
        command = [*(service.get("entrypoint") or []), *arguments]
        process = Process(self._on_loopback(name, command), self.folder / name, self._environment(name))
        for volume in service.get("volumes", []):
            if volume["target"] == "/study":  # the Dockerfile's WORKDIR
                process.folder = Path(volume["source"])
        self.processes[name] = process
        return process.launch()

    def _wait_for(self, name, condition):
        process = self.processes[name]
        if condition == "service_healthy":
            self._wait_until_healthy(name)
        elif condition == "service_completed_successfully":
            assert process.process.wait(timeout=120) == 0, process.log()
        else:
            assert condition == "service_started"

    def _wait_until_healthy(self, name):
        process = self.processes[name]

        def is_healthy():
            assert process.process.poll() is None, process.log()
            return self.is_healthy(name)

        wait_until(is_healthy, f"the health of {name}", timeout=180)

    def _health_check(self, name):
        service = self.services[name]
        check = service.get("healthcheck", {})
        if check.get("disable"):
            return None
        if "test" not in check:
            return dockerfile_health_check(service["build"]["target"]) if "build" in service else None

        inside, outside = self.ports[name]
        kind, *words = check["test"]
        if kind == "CMD-SHELL":
            assert words[0].startswith("redis-cli ")
            return ["sh", "-c", words[0].replace("redis-cli", f"redis-cli -p {outside}")]
        assert str(inside) in words[-1], "the check must ask the port that the service publishes"
        return [word.replace(str(inside), str(outside)) for word in words]

    def _on_loopback(self, name, command):
        if name == "redis":
            return [*command, "--bind", "127.0.0.1", "--port", str(self.ports[name][1])]
        if name == "store":  # the image's entry point is the server, and /data is its volume
            arguments = [word.replace("/data", "data") for word in command]
            console = f"--console-address=127.0.0.1:{free_port()}"
            return [find_program("minio"), *arguments, f"--address={self.address(name)}", console]
        if name == "flower":
            return [*command, f"--port={self.ports[name][1]}"]
        return command

    def _environment(self, name):
        service = self.services[name]
        programs = [Path(sys.executable).parent, Path(find_program("redis-server")).parent, os.defpath]
        environment = {"PATH": os.pathsep.join(map(str, programs)), "HOME": str(self.folder / name)}
        for variable, value in service["environment"].items():
            environment[variable] = self._with_loopback_hosts(value)
        if "build" not in service:
            return environment

        environment |= {"PYTHONPATH": WITH_TEST_HOOKS, "TEST_HOST_NAME": name}
        if service["build"]["target"] == "cpu":
            environment["TEST_ABSENT_MODULES"] = MODEL_LIBRARIES
        if name in self.ports:
            # A published port reaches only a server that listens beyond its container's own loopback.
            assert environment["JOBS_LISTEN_ADDRESS"] == "0.0.0.0"
            environment["JOBS_LISTEN_ADDRESS"] = "127.0.0.1"
        if name == "beat":
            environment["JOBS_METRICS_PORT"] = str(self.ports[name][1])
        return environment

    def _with_loopback_hosts(self, value):
        for host, (inside, _) in self.ports.items():
            value = value.replace(f"{host}:{inside}", self.address(host))
        if re.match(r"(redis|http)s?://", value):
            assert "127.0.0.1:" in value, f"{value} names no service's port"
        return value
