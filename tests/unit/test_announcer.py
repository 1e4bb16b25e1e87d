"""What the glasses and the page say, and when. Both are played the same scenarios."""

import json
import random
import shutil
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st

from earsight import Event, Ready
from earsight.events import from_response
from earsight.glasses.announcer import Announcer
from earsight.kinds import KINDS, SPANS
from earsight.output.display import readable
from earsight.output.subtitles import Subtitles
from earsight_protos import earsight_pb2 as pb
from earsight_protos.statuses import Code
from earsight_server.events import kinds as server_kinds
from earsight_server.transports.page.app import page_event
from earsight_server.transports.page.site import STATIC
from tests.support.paths import ROOT
from tests.support.running import tool

SCENARIOS = tomllib.loads(Path(__file__).with_name("speaking_scenarios.toml").read_text())
TICKS, LINE_TICKS = 400, 20  # Of 0.1 s.


def calls(steps, convert):
    """Each is a tick, the name of an announcer's method, and its arguments."""
    for step in steps:
        tick = round(step["at"] * 10)
        [(name, value)] = [each for each in step.items() if each[0] != "at"]
        if name == "call":
            yield tick, *value
            continue
        fields = {"end": step["at"]} | value if name in SPANS else value
        if event := convert(ParseDict({name: fields}, pb.WatchResponse())):
            yield tick, "add", event, 0


def said_by_glasses(steps):
    announcer, said, until = Announcer(), [], None
    planned = list(calls(steps, from_response))
    for tick in range(TICKS):
        now = tick / 10
        for _, method, *values in (each for each in planned if each[0] == tick):
            getattr(announcer, method)(*values)
        if until is not None and (tick >= until or announcer.must_stop()):
            announcer.end(now, tick >= until)
            said[-1][1] += "-" * (tick < until)
            until = None
        if until is None and (text := announcer.begin(now)):
            said.append([now, text])
            until = tick + LINE_TICKS
    return said


@pytest.fixture(scope="module")
def said_by_page(tmp_path_factory):
    """Takes several scenarios, so that node starts once."""
    folder = shutil.copytree(STATIC, tmp_path_factory.mktemp("page") / "static")
    (folder / "package.json").write_text('{"type": "module"}')  # Or node takes them for scripts.
    command = [tool("node"), ROOT / "tests/support/speak.mjs", folder / "announcer.js"]

    def run(scenarios, convert=lambda response: json.loads(page_event(response))):
        planned = [list(calls(steps, convert)) for steps in scenarios]
        given = json.dumps({"scenarios": planned, "ticks": TICKS, "lineTicks": LINE_TICKS})
        return json.loads(subprocess.check_output(command, input=given, text=True))

    return run


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_glasses_keep_the_rule(name):
    assert said_by_glasses(SCENARIOS[name]["steps"]) == SCENARIOS[name]["said"]


def test_the_page_keeps_every_rule(said_by_page):
    said = said_by_page(each["steps"] for each in SCENARIOS.values())
    expected = {name: each["said"] for name, each in SCENARIOS.items()}
    assert dict(zip(SCENARIOS, said, strict=True)) == expected


def random_step(rng):
    at, words = (
        rng.randrange(250) / 10,
        ["A cat", "the cats.", "A café. It is", "Speech", "Dog, bark"],
    )
    text, final = rng.choice(words), rng.random() < 0.3
    span = {"id": rng.randrange(6), "end": max(0, at - rng.choice([0, 1, 5])), "final": final}
    choices = [
        {"caption": span | {"text": text}},
        {"sound": span | {"label": text, "priority": rng.choice([1, 2])}},
        {"scene": span | {"label": text}},
        {"status": {"code": (code := rng.choice(list(Code))), "text": code}},
        {"answer": {"id": rng.randrange(2), "final": final, "text": text}},
        {"call": rng.choice([["asked", 1], ["disconnected"], ["remind", "a", "Gone", at]])},
        {"call": ["mended", "a", "Back"]},
        {"speech": span | {"text": text}},
        {"call": rng.choice([["listen", final, at], ["transcribing", final]])},
    ]
    return {"at": at} | rng.choice(choices)


def test_the_two_agree_on_any_run_of_events(said_by_page):
    rng = random.Random(0)
    runs = [[random_step(rng) for _ in range(25)] for _ in range(100)]
    said = [said_by_glasses(steps) for steps in runs]
    assert all(said)
    assert said_by_page(runs) == said


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 100), st.sampled_from("cnd"))))
def test_nothing_stale_is_ever_said(happenings):
    steps, times = [], {}
    for id, (tick, delay, kind) in enumerate(happenings):
        times[str(id)] = end = tick / 10
        at, span = end + delay / 10, {"id": id, "end": end}
        if kind == "c":
            steps.append({"at": at, "caption": span | {"text": str(id)}})
        else:
            sound = span | {"label": str(id), "priority": 2 if kind == "d" else 1}
            steps += [{"at": at, "sound": sound | {"final": final}} for final in (False, True)]
    assert all(now - times[text.strip("!-")] < 5 for now, text in said_by_glasses(steps))


def test_the_clients_table_has_every_kind_that_the_server_sends():
    sent = {kind.name for kind in server_kinds.KINDS.values()} - {"heartbeat"}
    assert {kind.name for kind in KINDS.values()} == sent
    assert set(KINDS) == set(get_args(Event))
    assert SPANS == server_kinds.SPANS


def test_a_kind_that_has_no_row_is_skipped(said_by_page):
    @dataclass(frozen=True, kw_only=True)
    class Smell(Ready):
        label: str = "Smoke"

    smell = Smell(stream="", seq="", device="", models={}, sounds=[])
    announcer, subtitles = Announcer(), Subtitles()
    announcer.add(smell, 0)
    subtitles.add(smell)
    assert (announcer.idle, len(subtitles), readable(smell, True, {})) == (True, 0, None)

    def renamed(response):
        return json.loads(page_event(response)) | {"type": "smell"}

    steps = [{"at": 0, "sound": {"id": 1, "label": "Smoke", "priority": "PRIORITY_DANGER"}}]
    assert said_by_page([steps], renamed) == [[]]
