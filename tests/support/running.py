"""Runs the real command, and a real server."""

import argparse
import io
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import redirect_stdout
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from earsight import Caption, EarsightError, Packet, Sound, Status

COMMAND = [sys.executable, "-m", "earsight"]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def earsight(*arguments, **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def needs(what, found):
    """`.ci/run` installs every tool, and so lets no test be skipped for want of one."""
    if not found:
        excuse = pytest.fail if os.environ.get("EARSIGHT_ALL_TOOLS") else pytest.skip
        excuse(f"{what} is not installed: see docs/development.md")
    return found


def tool(name):
    return needs(name, shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"))


def in_process(name, *arguments):
    """Spares a command the seconds that torch takes to import. Returns the JSON that it prints."""
    [command] = metadata.entry_points(group="earsight.commands", name=name)
    with redirect_stdout(io.StringIO()) as output:
        command.load()(argparse.ArgumentParser(), [*map(str, arguments)])
    return json.loads(text) if (text := output.getvalue()).startswith("{") else text


class Server:
    def __init__(self, models, *flags, config=None, env=None, inside=()):
        if config is not None:
            self._folder = tempfile.TemporaryDirectory()
            (path := Path(self._folder.name, "earsight.toml")).write_text(config)
            flags = (*flags, f"--config={path}")
            env = {"XDG_STATE_HOME": self._folder.name} | (env or {})
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        command = [*COMMAND, "serve", "--port=0", "--metrics-port=0", f"--models={models}", *flags]
        self.process = subprocess.Popen(
            [*inside, *command],
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            env=os.environ | (env or {}),
        )
        try:
            line = self.process.stdout.readline()
            assert line
        except BaseException:
            self.process.kill()
            print(self.log())
            raise
        self.address = line.split()[-1]
        self.metrics = re.search(r"https?://\S+/metrics", self.log())[0]
        self.page = re.search(r"page is at (\S+/)", self.log())[1]

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def scrape(self):
        with DIRECT.open(self.metrics) as page:
            return page.read().decode()

    def samples(self):
        families = text_string_to_metric_families(self.scrape())
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        return sum(
            sample.value
            for sample in self.samples()
            if sample.name == f"earsight_{name}" and labels.items() <= sample.labels.items()
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=30)
        self._log.close()


def eventually(condition, seconds=30, explain=str):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.05)


class Collected(list):
    """The events of a call that does not end, gathered on a thread. Close its client to stop it."""

    def __init__(self, events):
        self.error = None
        threading.Thread(target=self._gather, args=[events], daemon=True).start()

    def _gather(self, events):
        try:
            for event in events:
                self.append(event)
        except EarsightError as error:
            self.error = error

    def wait(self, kind, after=0, seconds=30, **fields):
        """The first such event, from the index `after`."""

        def found():
            fitting = (e for e in self[after:] if isinstance(e, kind))
            return next((e for e in fitting if fields.items() <= vars(e).items()), None)

        eventually(found, seconds, lambda: (self.error, self[after:]))
        return found()


def paced(jpeg):
    """A live view that never changes or ends."""
    for number in itertools.count():
        yield Packet("video", number / 4, jpeg)
        time.sleep(1 / 4)


def captions(events):
    return [e for e in events if isinstance(e, Caption) and e.final and not e.retracted]


def sounds(events):
    return [e for e in events if isinstance(e, Sound) and e.final]


def statuses(events):
    return [e for e in events if isinstance(e, Status)]


def comparable(events):
    return [replace(event, seq="", stream="") for event in events]
