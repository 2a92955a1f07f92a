"""A signature of a bundle's id: an in-toto statement in a DSSE envelope, signed with Ed25519."""

import json
import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import Error as SigningError
from securesystemslib.signer import CryptoSigner, SSlibKey

from services.bundles.sums import SIGNATURE, SUMS
from services.errors import InputError

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:holdout-jobs:bundle:1"
MAX_BYTES = 1 << 16

_UNREADABLE_KEY = (OSError, ValueError, TypeError, UnsupportedAlgorithm)


def write_key_pair(private_path: Path, public_path: Path) -> None:
    for path in (private_path, public_path):
        if path.exists():
            raise InputError(f"{path}: already exists. A key is never replaced, so choose another name.")
    key = Ed25519PrivateKey.generate()
    pem = serialization.Encoding.PEM
    private_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    public_pem = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)

    private_path.parent.mkdir(parents=True, exist_ok=True)
    # Only its owner can read the private key, from the moment that its file exists.
    new_file = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(private_path, new_file, mode=0o600)
    with os.fdopen(descriptor, "wb") as file:
        file.write(private_pem)
    public_path.write_bytes(public_pem)


def load_signer(path: Path) -> CryptoSigner:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except _UNREADABLE_KEY:
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(
            f"JOBS_SIGNING_KEY: {path} is no readable Ed25519 private key. `holdout-jobs keygen` makes one."
        )
    return CryptoSigner(key)


def load_public_key(path: Path) -> SSlibKey:
    try:
        key = serialization.load_pem_public_key(path.read_bytes())
    except _UNREADABLE_KEY:
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(
            f"{path}: is not a readable Ed25519 public key. Ask the publisher for their .pub file."
        )
    return SSlibKey.from_crypto(key)


def sign(bundle_id: str, run: str, key_path: Path) -> bytes:
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": SUMS, "digest": {"sha256": bundle_id}}],
        "predicateType": PREDICATE_TYPE,
        "predicate": {"run": run},
    }
    envelope = Envelope(json.dumps(statement).encode(), PAYLOAD_TYPE, {})
    envelope.sign(load_signer(key_path))
    return json.dumps(envelope.to_dict(), indent=2).encode() + b"\n"


def signature_fault(data: bytes, bundle_id: str, key: SSlibKey | None) -> str | None:
    """With no key, this can tell only whether the envelope is about this bundle, not who made it."""
    try:
        envelope = Envelope.from_dict(json.loads(data[:MAX_BYTES]))
        statement = json.loads(envelope.payload)
        kinds = envelope.payload_type, statement["_type"], statement["predicateType"]
        subjects = [subject["digest"]["sha256"] for subject in statement["subject"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, SigningError):
        return f"{SIGNATURE}: is not an in-toto statement in a DSSE envelope."
    if kinds != (PAYLOAD_TYPE, STATEMENT_TYPE, PREDICATE_TYPE) or subjects != [bundle_id]:
        return f"{SIGNATURE}: does not sign this bundle's id."
    if key is not None:
        try:
            envelope.verify([key], threshold=1)
        except (ValueError, SigningError):
            return f"{SIGNATURE}: was not made with the key that you gave."
    return None
