"""TLS, mutual TLS and tokens, on every way in."""

import json
import os
import resource
import shutil
import ssl
import stat
import subprocess
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
from cryptography import x509
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from playwright.sync_api import expect, sync_playwright

from earsight import AudioFormat, Caption, Client, Credentials, EarsightError
from earsight_server.config.certificates import expiry, names_in, self_signed
from tests.support import media
from tests.support.cameras import WebCamera
from tests.support.paths import RELEASED
from tests.support.running import COMMAND, Collected, Server, earsight, tool

TOKENS = {"home": [], "guest": ["--camera=door"], "scraper": ["--metrics-only"]}
PLAIN_TOKEN = "a-token-from-the-environment"


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    config = tmp_path_factory.mktemp("home") / "earsight.toml"
    with ExitStack() as stack:
        camera = stack.enter_context(WebCamera(media.photo("coffee")))
        text = "".join(f'[cameras.{name}]\nurl = "{camera.url}"\n' for name in ("door", "bedroom"))
        config.write_text(text + '[tokens.one]\ntoken = "${ONE}"\nmax_streams = 1')
        tokens = {
            name: earsight("secure", "--config", config, "--token", name, *flags).stdout.strip()
            for name, flags in TOKENS.items()
        }
        flags = (f"--config={config}", "--log-format=json")
        server = stack.enter_context(Server(models, *flags, env={"ONE": PLAIN_TOKEN}))
        ca = config.with_name("earsight.crt")

        def client(token):
            return stack.enter_context(Client(server.address, Credentials(token, ca)))

        yield SimpleNamespace(server=server, config=config, ca=ca, client=client, **tokens)


def code_of(call):
    with pytest.raises(EarsightError) as raised:
        call()
    return raised.value.code.name


def fetched(url, ca, token="", **identity):
    context = ssl.create_default_context(cafile=ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # As from Python 3.13.
    if identity:
        context.load_cert_chain(**identity)
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    try:
        return urllib.request.build_opener(*handlers).open(request).status
    except urllib.error.HTTPError as error:
        return error.code


def calls(client, camera):
    return (
        lambda: next(client.subscribe(camera)),
        lambda: client.frame(camera),
        lambda: client.describe(camera=camera),
    )


def test_one_command_makes_all_that_a_client_needs_and_stores_no_token(home):
    env = os.environ | {"EARSIGHT_TOKEN": home.home}
    result = earsight("subscribe", "--server", home.server.address, "--ca", home.ca, env=env)
    assert result.stdout.split()[::2] == ["door", "bedroom"]
    assert (
        earsight(
            "health", "--config", home.config, "--port", home.server.address.split(":")[1]
        ).returncode
        == 0
    )
    assert home.home not in home.config.read_text() + home.server.log()
    assert stat.S_IMODE(home.ca.with_suffix(".key").stat().st_mode) == 0o600
    before = home.config.read_bytes()
    assert "has a token 'home'" in earsight("secure", "--config", home.config).stderr
    assert home.config.read_bytes() == before


def test_renewing_keeps_the_names_and_the_tokens(tmp_path):
    config, certificate = tmp_path / "a.toml", tmp_path / "earsight.crt"
    earsight("secure", "--config", config, "--name=hall.example")
    settings, old = config.read_text(), certificate.read_bytes()
    assert earsight("secure", "--config", config, "--renew").returncode == 0
    assert (config.read_text(), certificate.read_bytes() == old) == (settings, False)
    assert "hall.example" in names_in(certificate.read_bytes())


def test_a_phone_gets_an_authority_that_can_vouch_for_no_other_site(home):
    path = home.ca.with_name("earsight-ca.crt")
    [authority] = x509.load_pem_x509_certificates(path.read_bytes())
    basic = authority.extensions.get_extension_for_class(x509.BasicConstraints).value
    assert (basic.ca, basic.path_length) == (True, 0)
    leaf = x509.load_pem_x509_certificate(home.ca.read_bytes())
    leaf.verify_directly_issued_by(authority)
    named = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    limit = authority.extensions.get_extension_for_class(x509.NameConstraints)
    assert limit.critical
    assert [n.value for n in limit.value.permitted_subtrees] == named.get_values_for_type(
        x509.DNSName
    )
    assert (leaf.not_valid_after_utc - leaf.not_valid_before_utc).days <= 825  # Apple's limit.
    keys = [each for each in path.parent.iterdir() if b"PRIVATE KEY" in each.read_bytes()]
    assert [each.read_text().count("BEGIN") for each in keys] == [1]  # The server's alone.


@pytest.mark.parametrize("name", ["earsight.crt", "earsight-ca.crt"])
def test_either_file_makes_the_server_trusted_by_each_tls_library(home, name):
    ca = home.ca.with_name(name)
    with Client(home.server.address, Credentials(home.home, ca)) as client:  # BoringSSL
        assert "door" in client.cameras()
    assert fetched(home.server.metrics, ca, home.scraper) == 200  # OpenSSL
    go = [tool("grpcurl"), "-cacert", ca, "-H", f"authorization: Bearer {home.home}"]
    for flags in ([], ["-servername", "localhost"]):  # Prometheus is Go too, and uses this name.
        listed = subprocess.check_output([*go, *flags, home.server.address, "list"], text=True)
        assert "earsight.v1.EarsightService" in listed


def test_the_expiry_metric_is_the_certificates(home):
    context = ssl.create_default_context(cafile=home.ca)
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    headers = {"Authorization": f"Bearer {home.scraper}"}
    request = urllib.request.Request(home.server.metrics, headers=headers)
    with urllib.request.build_opener(*handlers).open(request) as page:
        [line] = [line for line in page if b'expiry_timestamp_seconds{use="server"}' in line]
    assert float(line.split()[-1]) == expiry(home.ca.read_bytes())


def test_the_first_releases_certificate_is_renewed_with_its_names(tmp_path):
    for name in ("earsight.crt", "earsight.toml"):
        shutil.copy(RELEASED / "secure" / name, tmp_path)
    (tmp_path / "earsight.key").write_text("the old key")
    assert earsight("secure", "--renew", cwd=tmp_path).returncode == 0
    assert "hall.example" in names_in((tmp_path / "earsight.crt").read_bytes())
    assert (tmp_path / "earsight-ca.crt").read_text() in (tmp_path / "earsight.crt").read_text()
    assert_usable(tmp_path)


def assert_usable(folder):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "earsight.crt", folder / "earsight.key")
    assert "[tls]" in (folder / "earsight.toml").read_text()
    assert not list(folder.glob("*.partial"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


# The room for each file. The configuration is the longest, so the last fails halfway through it.
@pytest.mark.parametrize(
    "room", [*(pytest.param(each, marks=pytest.mark.slow) for each in (0, 300, 900)), 4020]
)
@pytest.mark.parametrize("again", [[], ["--token=more"]])
def test_a_full_disk_changes_nothing_and_the_next_run_works(tmp_path, room, again):
    if again:
        earsight("secure", cwd=tmp_path)
    config = tmp_path / "earsight.toml"
    config.write_text((config.read_text() if again else "").ljust(3999, "#") + "\n")
    before = contents(tmp_path)
    result = on_a_full_disk(tmp_path, room, *again)
    assert (result.returncode, result.stdout, contents(tmp_path)) == (1, "", before)
    assert "Nothing was changed" in result.stderr
    assert earsight("secure", *again, cwd=tmp_path).returncode == 0
    assert_usable(tmp_path)


def on_a_full_disk(folder, room, *flags):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # It would be cut short too.
    return earsight("secure", *flags, cwd=folder, preexec_fn=limit, env=env)


def test_renewing_on_a_full_disk_keeps_the_old_pair(tmp_path):
    earsight("secure", cwd=tmp_path)
    before = contents(tmp_path)
    assert on_a_full_disk(tmp_path, 900, "--renew").returncode == 1
    assert contents(tmp_path) == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_token_that_cannot_be_printed_is_not_stored(tmp_path):
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [*COMMAND, "secure"], stdout=full, stderr=subprocess.PIPE, cwd=tmp_path, text=True
        )
    assert (result.returncode, contents(tmp_path)) == (1, {})
    assert "cannot print the token" in result.stderr


@pytest.mark.parametrize(
    "left",
    [
        {"earsight.key": ""},
        {"earsight.key": "a key", "earsight.crt": ""},
        {"earsight.key.partial": "half a key"},
    ],
)
def test_what_a_failed_run_left_does_not_block_the_next(tmp_path, left):
    for name, text in left.items():
        (tmp_path / name).write_text(text)
    assert earsight("secure", cwd=tmp_path).returncode == 0
    assert_usable(tmp_path)


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [("earsight.key", [], "exists"), ("earsight.crt", ["--renew"], "made elsewhere")],
)
def test_a_file_of_the_users_own_is_not_replaced(tmp_path, name, flags, cause):
    (tmp_path / name).write_text("mine")
    assert cause in earsight("secure", *flags, cwd=tmp_path).stderr
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("token", ["", "a-guess"])
def test_nothing_is_served_without_a_token(home, token):
    client = home.client(token)
    others = (client.cameras, lambda: next(client.stream([], live=True)))
    assert set(map(code_of, (*calls(client, "door"), *others))) == {"UNAUTHENTICATED"}
    paths = ("cameras", "frame?camera=door", "watch", "subscribe?camera=door")
    urls = [home.server.metrics, *(f"{home.server.page}api/{path}" for path in paths)]
    assert {fetched(url, home.ca, token) for url in urls} == {401}


def test_neither_is_reflection_nor_anything_in_the_clear(home):
    secure = grpc.ssl_channel_credentials(home.ca.read_bytes())
    with (
        grpc.secure_channel(home.server.address, secure) as channel,
        pytest.raises(grpc.RpcError, match="needs a token"),
    ):
        ProtoReflectionDescriptorDatabase(channel).get_services()
    with Client(home.server.address) as plain, pytest.raises(EarsightError, match="--ca"):
        plain.cameras()


def test_a_token_can_be_limited_to_cameras_or_to_metrics(home):
    guest, scraper = home.client(home.guest), home.client(home.scraper)
    assert "coffee" in Collected(guest.subscribe("door")).wait(Caption).text
    assert list(guest.cameras()) == ["door"]
    refused = (*calls(guest, "bedroom"), *calls(guest, "attic"), *calls(scraper, "door"))
    assert set(map(code_of, refused)) == {"PERMISSION_DENIED"}
    assert fetched(f"{home.server.page}api/frame?camera=bedroom", home.ca, home.guest) == 403
    tokens = (home.guest, home.scraper, home.home)
    assert [fetched(home.server.metrics, home.ca, each) for each in tokens] == [403, 200, 200]


def test_a_token_has_its_own_limit_of_streams(home):
    client = home.client(PLAIN_TOKEN)
    first = client.subscribe("door")
    next(first)
    assert code_of(lambda: next(client.subscribe("door"))) == "RESOURCE_EXHAUSTED"


def test_the_log_is_json_and_names_each_stream_and_its_token(home):
    packets = media.pcm_packets(media.beeps(1))
    [ready, *_] = home.client(home.home).stream(
        packets, live=False, audio=AudioFormat("pcm", 16_000)
    )
    lines = [json.loads(line) for line in home.server.log().splitlines()]
    [line] = [each for each in lines if f"stream-{each.get('stream')}" == ready.stream]
    assert (line["method"], line["code"], line["token"]) == ("Watch", "OK", "home")


def test_the_page_asks_for_a_token_once(home):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"))
        page = browser.new_page(ignore_https_errors=True)
        page.goto(home.server.page)
        for token, state in (("a-guess", "not accepted"), (home.guest, "Signed in")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_role("status")).to_contain_text(state)
        page.reload()
        expect(page.locator("#source option")).to_have_count(3)
        page.locator("#source").select_option("door")
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#caption")).to_contain_text("coffee", timeout=20_000)
        assert page.evaluate("document.cookie") == ""


def test_mutual_tls_covers_grpc_the_page_and_metrics(models, tmp_path):
    for name in ("server", "friend", "stranger"):
        for suffix, pem in zip(("crt", "key"), self_signed(["127.0.0.1"]), strict=True):
            (tmp_path / f"{name}.{suffix}").write_bytes(pem)
    config, ca = tmp_path / "earsight.toml", tmp_path / "server.crt"
    config.write_text(
        '[tls]\ncertificate = "server.crt"\nkey = "server.key"\nclient_ca = "friend.crt"'
    )

    def cameras(name):
        pair = (tmp_path / f"{name}.{suffix}" if name else None for suffix in ("crt", "key"))
        with Client(server.address, Credentials("", ca, False, *pair)) as client:
            return client.cameras()

    with Server(models, f"--config={config}", "--capacity=0") as server:
        assert cameras("friend") == {}
        assert {code_of(lambda n=name: cameras(n)) for name in ("", "stranger")} == {"UNAVAILABLE"}
        friend = {"certfile": tmp_path / "friend.crt", "keyfile": tmp_path / "friend.key"}
        for url in (server.page, server.metrics):
            assert fetched(url, ca, **friend) == 200
            with pytest.raises(OSError):  # noqa: PT011 (how a handshake fails depends on timing)
                fetched(url, ca)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs both TLS and a token"),
        (f'[tokens.a]\ntoken = "{PLAIN_TOKEN}"', "needs both TLS and a token"),
        ('[tls]\ncertificate = "a"\nkey = "b"', "needs both TLS and a token"),
        ('[tokens.a]\ntoken = "hunter2"', "at least 16"),
        (f'[tokens.a]\ntoken = "{PLAIN_TOKEN}"\ncameras = ["door"]', "no camera 'door'"),
        ('[tls]\ncertificate = "a"\nkey = "b"\nclient_ca = "c"', "cannot read"),
    ],
)
def test_it_refuses_to_listen_beyond_loopback_unprotected(models, tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    # No machine has this address, so even a failure here would open nothing.
    result = earsight(
        "serve", "--host=192.0.2.9", "--config", tmp_path / "a.toml", "--models", models
    )
    assert (result.returncode, cause in result.stderr) == (1, True)
    assert "hunter2" not in result.stderr
