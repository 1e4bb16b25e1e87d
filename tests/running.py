"""Runs the real command, and a real server."""

import argparse
import io
import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import redirect_stdout
from dataclasses import replace
from importlib import metadata

from prometheus_client.parser import text_string_to_metric_families

from earsight import Caption, Sound, Status

COMMAND = [sys.executable, "-m", "earsight"]


def earsight(*arguments, **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def in_process(name, *arguments):
    """Spares a command the seconds that torch takes to import. Returns the JSON that it prints."""
    [command] = metadata.entry_points(group="earsight.commands", name=name)
    with redirect_stdout(io.StringIO()) as output:
        command.load()(argparse.ArgumentParser(), [*map(str, arguments)])
    return json.loads(text) if (text := output.getvalue()).startswith("{") else text


class Server:
    def __init__(self, models, *flags):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        command = [*COMMAND, "serve", "--port=0", "--metrics-port=0", f"--models={models}", *flags]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self._log, text=True
        )
        line = self.process.stdout.readline()
        assert line, self.log()
        self.address = line.split()[-1]
        self._metrics = re.search(r"http://\S+/metrics", self.log())[0]

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def samples(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self._metrics) as page:
            families = text_string_to_metric_families(page.read().decode())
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


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def captions(events):
    return [e for e in events if isinstance(e, Caption) and e.final and not e.retracted]


def sounds(events):
    return [e for e in events if isinstance(e, Sound) and e.final]


def statuses(events):
    return [e for e in events if isinstance(e, Status)]


def comparable(events):
    return [replace(event, seq="", stream="") for event in events]
