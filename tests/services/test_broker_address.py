"""Which Redis is reached, and how: against a real server with TLS."""

import asyncio
import datetime
import ipaddress
from contextlib import closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from flower.utils.broker import Broker as FlowerBroker
from kombu.exceptions import OperationalError
from redis import RedisError

from services.board import REDUCE
from services.broker import Broker
from services.celery_app import celery_app
from services.errors import UnreachableError
from services.queue import Queues
from services.settings import Settings
from tests.support.servers import PASSWORD, Redis, free_port


def write_certificate(folder):
    """Self-signed, for the address 127.0.0.1 and not for the name localhost."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(secret)


@pytest.fixture(scope="module")
def redis(require_program, tmp_path_factory):
    require_program("redis-server")
    folder = tmp_path_factory.mktemp("redis")
    write_certificate(folder)
    port = free_port()
    files = ("--tls-cert-file", "certificate.pem", "--tls-key-file", "key.pem")
    server = Redis(folder, "--tls-port", port, *files, "--tls-auth-clients", "no")
    server.tls_url = f"rediss://:{PASSWORD}@127.0.0.1:{port}/0"
    server.trusting = f"?ssl_ca_certs={folder / 'certificate.pem'}"
    try:
        yield server.start()
    finally:
        server.kill()


def messages_after_sending_one(url):
    """kombu sends it, and redis-py counts."""
    with closing(Broker(Settings(broker=url))) as broker, closing(Queues(broker)) as queues:
        broker.call(lambda client: client.flushall())
        queues.send("toy", "0" * 64, 1, REDUCE)
        return broker.depth(REDUCE.queue)


@pytest.mark.parametrize("query", ["trusting", "?ssl_cert_reqs=none"])
def test_both_libraries_reach_a_server_that_the_url_trusts(redis, query):
    assert messages_after_sending_one(redis.tls_url + getattr(redis, query, query)) == 1


@pytest.mark.parametrize("fault", ["unknown signer", "another name"])
def test_neither_library_accepts_a_bad_certificate(redis, fault, monkeypatch):
    monkeypatch.setattr("services.retries.FIRST_CONTACT_SECONDS", 0)
    url = redis.tls_url
    if fault == "another name":
        url = url.replace("127.0.0.1", "localhost") + redis.trusting
    settings = Settings(broker=url)
    with closing(Broker(settings)) as broker, pytest.raises(UnreachableError, match="certificate"):
        broker.depth("cpu")
    with (
        celery_app(settings).connection_for_write() as connection,
        pytest.raises(OperationalError, match="certificate"),
    ):
        connection.ensure_connection(max_retries=0)


def test_both_libraries_use_the_database_that_the_query_names(redis):
    assert messages_after_sending_one(redis.url.removesuffix("/0") + "?db=3") == 1


def test_another_applications_celery_settings_redirect_nothing(redis, monkeypatch):
    elsewhere = redis.url.removesuffix("/0") + "/7"
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        monkeypatch.setenv(f"CELERY_{name}", elsewhere)
    monkeypatch.setenv("CELERY_CONFIG_MODULE", "no_such_module")
    assert messages_after_sending_one(redis.url) == 1
    with redis.client() as client:
        assert client.info("keyspace").keys() == {"db0"}


@pytest.mark.parametrize("is_trusted", [True, False])
def test_flowers_own_connection_uses_tls_and_checks_the_certificate(redis, is_trusted):
    """Flower reads the queues' lengths with a third client, which it sets up as here."""
    messages_after_sending_one(redis.url)
    app = celery_app(Settings(broker=redis.tls_url + (redis.trusting if is_trusted else "")))
    with app.connection() as connection:
        url = connection.as_uri(include_password=True)
    options = app.conf.broker_transport_options
    client = FlowerBroker(url, broker_options=options, broker_use_ssl=app.conf.broker_use_ssl)
    if is_trusted:
        assert asyncio.run(client.queues(["reduce"])) == [{"name": "reduce", "messages": 1}]
    else:
        with pytest.raises(RedisError, match="certificate"):
            asyncio.run(client.queues(["reduce"]))
