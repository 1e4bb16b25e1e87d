"""Who may use the page, and how it tells of a refusal."""

import json
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, assert_accessible, start
from tests.support.running import DIRECT, Server

TOKENS = {name: f"{name}-0123456789abcdef" for name in ("first", "second")}


@pytest.mark.slow
def test_a_revoked_token_leads_to_the_sign_in_in_both_views(talking, site, models, tmp_path):
    def allow(*names):
        tables = "".join(f'[tokens.{name}]\ntoken = "{TOKENS[name]}"\n' for name in names)
        config.write_text(f'[store]\ndays = 0\n[cameras.door]\nurl = "{site.door.url}"\n{tables}')

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    page, config = talking, tmp_path / "earsight.toml"
    allow(*TOKENS)
    with Server(models, f"--config={config}") as server:
        page.goto(server.page)
        expect(page.get_by_role("status")).to_have_text("Sign in with a token.")
        sign_in("a guess")
        expect(page.get_by_role("status")).to_have_text("That token was not accepted.")
        sign_in(TOKENS["first"])
        start(page)
        expect(page.get_by_role("status")).to_have_text("Live.")
        allow("second")
        expect(page.get_by_role("status")).to_contain_text("Your token has stopped working.")
        expect(page.get_by_label("Token")).to_be_focused()
        page.wait_for_function("() => spoken.at(-1).includes('Sign in again.')")
        assert page.evaluate("devices.active") is False
        assert_accessible(page, "signed-out")

        page.goto(f"{server.page}operator.html#token={TOKENS['second']}")
        expect(page.get_by_role("heading", name="door")).to_be_visible()
        expect(page.locator("#found.fault")).to_contain_text("store")
        assert "`" not in page.locator("#found").inner_text()
        assert "token" not in page.url
        allow("first")
        expect(page.get_by_label("Token")).to_be_focused()
        expect(page.locator("#cameras li")).to_have_count(0)


def test_errors_are_sentences_without_a_terminals_marks(page, site):
    def reply(status, **body):
        page.route("**/api/describe", lambda route: route.fulfill(status=status, json=body))
        ask(page, "Why?")

    page.goto(site.page)
    page.get_by_role("combobox", name="Source").select_option("kitchen")
    answer = page.locator("#answer")
    reply(400, code="INVALID_ARGUMENT", text="run `earsight export` <b>first</b>")
    expect(answer).to_have_text("Run earsight export <b>first</b>.")
    reply(500, code="INTERNAL", text="the server failed; its log has the cause, under stream 1f")
    expect(answer).to_have_text("The server failed. Its log has the cause.")
    reply(200, text="I cannot read. Run `earsight export`.", outcome="OUTCOME_DECLINED")
    expect(answer).to_have_text("I cannot read. Run earsight export.")
    reply(502, detail="A proxy's words")
    expect(answer).to_have_text("No connection.")


def test_a_subscription_with_an_unknown_verbosity_is_refused(page, site):
    page.goto(site.page)
    address = site.page.replace("http", "ws") + "api/subscribe?camera=kitchen&verbosity=9"
    first = (
        "(url) => new Promise((done) => { new WebSocket(url).onmessage = (m) => done(m.data); })"
    )
    assert json.loads(page.evaluate(first, address))["text"] == "there is no verbosity 9"


@pytest.mark.parametrize(
    ("path", "headers", "code"),
    [
        ("", {"Host": "rebound.example"}, 421),
        ("api/cameras", {"Host": "rebound.example"}, 421),
        ("api/watch", {"Origin": "http://other.example"}, 403),
        ("api/subscribe?camera=kitchen", {"Origin": "http://127.0.0.1:1"}, 403),
        ("api/cameras", {"Origin": "null"}, 403),
        ("api/frame?camera=kitchen", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("api/history", {"Origin": "http://other.example"}, 403),
        ("api/frame?camera=attic", {}, 404),
    ],
)
def test_other_sites_cannot_drive_it(site, path, headers, code):
    with pytest.raises(urllib.error.HTTPError) as raised:
        DIRECT.open(urllib.request.Request(site.page + path, headers=headers))
    assert raised.value.code == code
    assert "frame-ancestors 'none'" in raised.value.headers["Content-Security-Policy"]
