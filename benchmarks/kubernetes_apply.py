"""Applies the manifests to a real Kubernetes API server on loopback, as docs/operations.md says to.

    python -m benchmarks.kubernetes_apply

It needs etcd, kube-apiserver, kube-controller-manager and kubectl on PATH. conda-forge has them, as etcd,
kubernetes-server and kubernetes-client. Unknown fields and warnings are errors, and the namespace enforces
the `restricted` pod security level. The controllers make the pods, so each is admitted or refused as in a
cluster. There is no node, so none of them starts.

KEDA is not installed. Its two kinds are declared here with no schema, so their fields go unchecked.
"""

import json
import secrets
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.program import ROOT
from tests.support.servers import Process, find_program, free_port, wait_until

NAMESPACE = "holdout-jobs"
DEPLOYMENTS = {"redis", "cpu", "gpu", "reduce", "beat", "flower"}


def start(stack, folder, program, *flags):
    process = Process([find_program(program), *flags], folder / program, {"HOME": str(folder)})
    stack.callback(process.kill)
    return process.launch()


def start_etcd(stack, folder):
    clients = f"http://127.0.0.1:{free_port()}"
    peers = f"http://127.0.0.1:{free_port()}"
    flags = [
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    start(stack, folder, "etcd", *flags)
    return clients


def start_api_server(stack, folder):
    """Returns the path of a kubeconfig for its administrator."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    key_file = folder / "accounts.key"
    key_file.write_bytes(key.private_bytes(*form))
    token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")

    port = free_port()
    flags = [
        f"--etcd-servers={start_etcd(stack, folder)}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # it would refuse to advertise loopback
        f"--secure-port={port}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--service-account-issuer=holdout-jobs",
        f"--service-account-key-file={key_file}",
        f"--service-account-signing-key-file={key_file}",
        "--service-cluster-ip-range=10.0.0.0/24",
    ]
    start(stack, folder, "kube-apiserver", *flags)

    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
    config = {
        "clusters": [{"name": "own", "cluster": server}],
        "users": [{"name": "own", "user": {"token": token}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own", "namespace": NAMESPACE}}],
        "current-context": "own",
    }
    path = folder / "kubeconfig"
    path.write_text(json.dumps(config))
    return path


def keda_stand_in(kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.keda.sh"},
        "spec": {
            "group": "keda.sh",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
        },
    }


class Kubectl:
    def __init__(self, config):
        self._start = [find_program("kubectl"), f"--kubeconfig={config}", f"--cache-dir={config.parent}"]

    def attempt(self, *arguments, given=None):
        command = [*self._start, "--warnings-as-errors", *arguments]
        return subprocess.run(command, input=given, capture_output=True, text=True, cwd=ROOT)

    def __call__(self, *arguments, given=None):
        done = self.attempt(*arguments, given=given)
        if done.returncode:
            raise SystemExit(f"kubectl {' '.join(arguments)}:\n{done.stderr}")
        return done.stdout

    def pods(self):
        return json.loads(self("get", "pods", "--output=json"))["items"]


def prepare_namespace(kubectl):
    for kind in ("ScaledObject", "TriggerAuthentication"):
        kubectl("apply", "--filename=-", given=json.dumps(keda_stand_in(kind)))
    kubectl("wait", "--for=condition=Established", "crd", "--all")
    kubectl("create", "namespace", NAMESPACE)
    for mode in ("enforce", "warn"):
        kubectl("label", "namespace", NAMESPACE, f"pod-security.kubernetes.io/{mode}=restricted")
    kubectl("create", "secret", "generic", "holdout-jobs", "--from-literal=REDIS_PASSWORD=unused")
    kubectl("create", "secret", "generic", "signing-key", "--from-literal=signing.key=unused")
    wait_until(lambda: kubectl.attempt("get", "serviceaccount", "default").returncode == 0, "the controllers")


def require_that_the_checks_bite(kubectl):
    unconfined = kubectl.attempt("run", "unconfined", "--image=none")
    assert "violates PodSecurity" in unconfined.stderr, unconfined.stderr
    misspelt = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "misspelt"}, "dta": {}}
    answer = kubectl.attempt("apply", "--validate=strict", "--filename=-", given=json.dumps(misspelt))
    assert "unknown field" in answer.stderr, answer.stderr


def apply_manifests(kubectl):
    print(kubectl("apply", "--validate=strict", "--kustomize", "deploy/kubernetes"))
    wait_until(lambda: {pod["metadata"]["labels"]["app"] for pod in kubectl.pods()} == DEPLOYMENTS, "pods")
    print(kubectl("apply", "--validate=strict", "--kustomize", "deploy/kubernetes-signing"))
    wait_until(lambda: "signing-key" in json.dumps(kubectl.pods()), "a reducer's pod with the key")
    print(kubectl("get", "pods"))


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        config = start_api_server(stack, folder)
        kubectl = Kubectl(config)
        wait_until(lambda: kubectl.attempt("get", "--raw=/readyz").returncode == 0, "the API server", 240)
        controllers = "--controllers=deployment,replicaset,serviceaccount"
        flags = [f"--kubeconfig={config}", controllers, "--secure-port=0", "--leader-elect=false"]
        start(stack, folder, "kube-controller-manager", *flags)

        print(kubectl("version"))
        prepare_namespace(kubectl)
        require_that_the_checks_bite(kubectl)
        apply_manifests(kubectl)


if __name__ == "__main__":
    main()
