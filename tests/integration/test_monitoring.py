"""The metrics, the alert rules and the dashboard, against a real Prometheus."""

import json
import re
import subprocess
from contextlib import ExitStack
from urllib.parse import urlencode

import yaml

from earsight import Caption, Client, Credentials
from tests.support import media
from tests.support.cameras import Program, WebCamera, free_port
from tests.support.paths import DEPLOY
from tests.support.running import DIRECT, Collected, Server, earsight, eventually, tool


def promtool(*arguments, **options):
    result = subprocess.run(
        [tool("promtool"), *arguments], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_metrics_follow_prometheuss_conventions(client, server):
    list(client.stream(media.jpeg_packets(media.still("coffee", 2)), live=True, video="jpeg"))
    promtool("check", "metrics", input=server.scrape())


def test_every_alert_rule_passes_its_own_test():
    promtool("test", "rules", DEPLOY / "prometheus/alerts.test.yml")
    rules, tests = ((DEPLOY / f"prometheus/alerts{part}.yml").read_text() for part in ("", ".test"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r"alertname: (\w+)", tests))


def test_prometheus_scrapes_as_compose_sets_it_up_and_every_query_gives_data(models, tmp_path):
    with ExitStack() as stack:
        camera, config = stack.enter_context(WebCamera(media.photo("coffee"))), tmp_path / "a.toml"
        config.write_text(
            f'[cameras.door]\nurl = "{camera.url}"\nmicrophone = "lavfi:sine,arealtime"\n'
        )
        token = earsight("secure", "--config", config).stdout
        made = earsight("secure", "--config", config, "--token=prometheus", "--metrics-only")
        (tmp_path / "prometheus.token").write_text(made.stdout)
        server = stack.enter_context(Server(models, f"--config={config}"))

        text = (DEPLOY / "prometheus/prometheus.yml").read_text()
        settings = yaml.safe_load(text.replace("/etc/earsight", str(tmp_path)))
        settings["global"] = {"scrape_interval": "500ms", "evaluation_interval": "1s"}
        settings["rule_files"] = [str(DEPLOY / "prometheus/alerts.yml")]
        settings["scrape_configs"][0]["static_configs"][0]["targets"] = [
            server.metrics.split("/")[2]
        ]
        port = free_port()
        flags = (
            f"--web.listen-address=127.0.0.1:{port}",
            "--storage.tsdb.path=data",
            "--config.file",
        )
        stack.enter_context(Program("prometheus", json.dumps(settings), port, *flags))

        def answers(query):
            query = query.replace("$__rate_interval", "1m")
            try:
                with DIRECT.open(
                    f"http://127.0.0.1:{port}/api/v1/query?{urlencode({'query': query})}"
                ) as reply:
                    return json.load(reply)["data"]["result"]
            except OSError:  # It is still starting.
                return []

        client = stack.enter_context(
            Client(server.address, Credentials(token, tmp_path / "earsight.crt"))
        )
        Collected(client.subscribe("door")).wait(Caption)
        panels = json.loads((DEPLOY / "grafana/earsight.json").read_text())["panels"]
        queries = [target["expr"] for panel in panels for target in panel["targets"]]
        # Each rule's series, too: one that named none would never fire.
        queries += re.findall(r"earsight_\w+", (DEPLOY / "prometheus/alerts.yml").read_text())
        for query in queries:
            eventually(lambda query=query: answers(query), explain=query.strip)
