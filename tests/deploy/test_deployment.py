"""The compose file and the manifests, as their own tools read them. No container runs here."""

import re
import subprocess
import sys
import tomllib

import pytest
import yaml

from services import VERSION
from services.broker import QUEUES
from services.settings import Settings, variable_for
from tests.support.program import ROOT, clean_environment
from worker.__main__ import ROLES

VARIABLES = {variable_for(field): field for field in Settings.model_fields}


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def assert_is_the_programs(command, environment):
    assert command[:3] == ["python", "-m", "worker"] and command[3] in ROLES
    ours = {name: value for name, value in environment.items() if name.startswith("JOBS_")}
    assert ours.keys() <= VARIABLES.keys()
    assert Settings.model_validate({VARIABLES[name]: value for name, value in ours.items() if value}).broker


def test_compose_names_only_the_programs_roles_and_settings(compose):
    services = compose("compose.yaml")
    stages = re.findall(r"(?m)^FROM .* AS (\w+)", (ROOT / "Dockerfile").read_text())
    for role in (*QUEUES, "beat", "flower", "bucket"):
        assert_is_the_programs(services[role]["command"], services[role]["environment"])
        assert services[role]["command"][3] == role and services[role]["build"]["target"] in stages
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    assert services["jobs"]["entrypoint"][0] in scripts


def test_compose_binds_to_loopback_has_fresh_secrets_and_can_scale(compose):
    services = compose("compose.yaml")
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    password = services["redis"]["command"][-1]
    assert len(password) == 48 and password in services["cpu"]["environment"]["JOBS_BROKER"]
    assert password != services["store"]["environment"]["MINIO_ROOT_PASSWORD"]
    assert not any({"ports", "container_name"} & services[queue].keys() for queue in QUEUES)


@pytest.mark.parametrize("typed", ["path/to/study", "./path/to/study", "study", "my study", "../study", "."])
def test_a_relative_study_is_mounted_as_a_folder(compose, compose_folder, typed):
    (mount,) = compose("compose.yaml", STUDY=typed)["jobs"]["volumes"]
    assert (mount["type"], mount["target"]) == ("bind", "/study")
    assert mount["source"] == str((compose_folder / typed).resolve())


def test_the_rating_service_stands_alone_and_its_links_name_its_port(compose):
    rating = compose("compose.yaml", STUDY="study", RATING_PORT=9001)["rating"]
    assert not rating.get("environment") and not rating.get("depends_on")
    assert rating["command"][0] == "--study"
    assert rating["command"][-4:] == ["--host", "0.0.0.0", "--url", "http://127.0.0.1:9001"]
    assert [(port["published"], port["target"]) for port in rating["ports"]] == [("9001", 8765)]


def test_a_worker_that_exits_or_is_stuck_is_started_again(compose, require_program):
    services = compose("compose.yaml")
    built = yaml.safe_load_all(output(require_program("kustomize"), "build", ROOT / "deploy/kubernetes"))
    deployments = {each["metadata"]["name"]: each for each in built if each["kind"] == "Deployment"}
    for queue in QUEUES:
        assert services[queue]["restart"] == "unless-stopped"
        (container,) = deployments[queue]["spec"]["template"]["spec"]["containers"]
        for probe in ("readinessProbe", "livenessProbe"):
            assert container[probe]["exec"]["command"] == ["python", "-m", "worker", "health"]


def test_the_images_are_tagged_with_the_packages_version():
    images = yaml.safe_load((ROOT / "deploy/kubernetes/kustomization.yaml").read_text())["images"]
    assert {image["newTag"] for image in images} == {VERSION}


def test_a_gpu_is_reserved_only_by_the_override(compose):
    assert not compose("compose.yaml")["gpu"].get("deploy")
    reserved = compose("compose.yaml", "compose.gpu.yaml")["gpu"]["deploy"]["resources"]["reservations"]
    assert reserved["devices"][0]["capabilities"] == ["gpu"]


def test_the_manifests_build_and_name_only_the_programs_roles_and_settings(require_program):
    built = list(
        yaml.safe_load_all(output(require_program("kustomize"), "build", ROOT / "deploy/kubernetes"))
    )
    pods = {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]
        for each in built
        if each["kind"] == "Deployment"
    }
    (settings,) = [each for each in built if each["kind"] == "ConfigMap"]
    for role in (*QUEUES, "beat", "flower"):
        (container,) = pods[role]["containers"]
        assert_is_the_programs(
            container["command"],
            settings["data"] | {each["name"]: each["value"] for each in container["env"]},
        )
        assert container["envFrom"][0]["configMapRef"]["name"] == settings["metadata"]["name"]
        assert pods[role]["securityContext"]["runAsNonRoot"]
    assert pods["gpu"]["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": 1}
    (scaler,) = [each["spec"] for each in built if each["kind"] == "ScaledObject"]
    assert scaler["scaleTargetRef"]["name"] == scaler["triggers"][0]["metadata"]["listName"] == "cpu"


def test_the_signing_overrides_give_the_key_to_the_reducer_alone(compose, require_program):
    services = compose("compose.yaml", "compose.signing.yaml")
    assert [name for name, service in services.items() if service.get("secrets")] == ["reduce"]
    reducer = services["reduce"]
    assert_is_the_programs(reducer["command"], reducer["environment"])
    assert reducer["environment"]["JOBS_SIGNING_KEY"] == f"/run/secrets/{reducer['secrets'][0]['source']}"

    built = output(require_program("kustomize"), "build", ROOT / "deploy/kubernetes-signing")
    (signer,) = [yaml.safe_load(each) for each in built.split("\n---\n") if "signing-key" in each]
    (container,) = signer["spec"]["template"]["spec"]["containers"]
    environment = {each["name"]: each["value"] for each in container["env"]}
    assert_is_the_programs(container["command"], environment)
    mounts = {each["name"]: each["mountPath"] for each in container["volumeMounts"]}
    assert signer["metadata"]["name"] == "reduce" and "scratch" in mounts
    assert environment["JOBS_SIGNING_KEY"] == f"{mounts['signing-key']}/signing.key"


def test_the_bucket_role_creates_the_bucket_and_can_be_repeated(minio, jobs):
    environment = clean_environment(**minio.settings() | {"JOBS_STORE": "s3://made-by-the-role/store"})
    for _ in range(2):
        output(sys.executable, "-m", "worker", "bucket", env=environment)
    assert "has no runs" in jobs.using(**environment)("status").out


def test_the_docs_name_every_setting_and_no_other():
    documented = {
        name
        for page in (ROOT / "docs").glob("*.md")
        for name in re.findall(r"JOBS_[A-Z_]+", page.read_text())
    }
    assert documented == VARIABLES.keys()
