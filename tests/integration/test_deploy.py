"""The files that deploy the server, against the server and its image."""

import json
import os
import re
import subprocess
from importlib import metadata
from pathlib import Path

import yaml

from earsight_server.config.settings import Settings
from tests.support.cameras import free_port
from tests.support.paths import DEPLOY, ROOT
from tests.support.running import earsight, tool

DOCKERFILE = (ROOT / "Dockerfile").read_text()
CLUSTER, SERVICE, CLAIM, POLICY = yaml.safe_load_all((DEPLOY / "kuberay.yaml").read_text())
HEAD = CLUSTER["spec"]["headGroupSpec"]["template"]
[FRONT] = [each for each in HEAD["spec"]["containers"] if each["name"] == "front"]


def last_in_image(instruction):
    return re.findall(rf"^{instruction} (.*)", DOCKERFILE, re.MULTILINE)[-1]


def test_compose_is_valid_and_names_files_and_a_stage_that_exist():
    command = (tool("docker-compose"), "--file", DEPLOY / "compose.yaml", "config")
    resolved = subprocess.check_output(command, env=os.environ | {"OWNER": "1000:1000"})
    services = yaml.safe_load(resolved)["services"]
    assert set(services) == {"earsight", "prometheus", "grafana"}
    mounts = [each for service in services.values() for each in service["volumes"]]
    sources = [Path(each["source"]) for each in mounts if each["type"] == "bind"]
    assert all(each.exists() or "config" in each.parts for each in sources)
    [volume] = services["earsight"]["volumes"]
    assert Path(services["earsight"]["environment"]["XDG_STATE_HOME"]).is_relative_to(
        volume["target"]
    )
    stages = re.findall(r"^FROM \S+ AS (\S+)", DOCKERFILE, re.MULTILINE)
    assert services["earsight"]["build"]["target"] in stages


def test_kuberay_and_the_image_open_the_ports_that_a_server_listens_on():
    settings = Settings()
    ports = {"grpc": settings.port, "page": settings.page_port, "scrape": settings.metrics_port}
    assert {each["name"]: each["containerPort"] for each in FRONT["ports"]} == ports
    assert {each["name"]: each["port"] for each in SERVICE["spec"]["ports"]} == ports
    assert SERVICE["spec"]["selector"].items() <= HEAD["metadata"]["labels"].items()
    [from_anywhere] = [rule for rule in POLICY["spec"]["ingress"] if "from" not in rule]
    assert {each["port"] for each in from_anywhere["ports"]} == set(ports.values())
    assert set(map(int, last_in_image("EXPOSE").split())) == set(ports.values())


def test_kuberay_fits_the_images_user_its_folder_and_its_ray():
    [workers] = CLUSTER["spec"]["workerGroupSpecs"]
    users = {pod["spec"]["securityContext"]["runAsUser"] for pod in (HEAD, workers["template"])}
    assert users == {int(last_in_image("USER"))}
    mounts = {each["name"]: each["mountPath"] for each in FRONT["volumeMounts"]}
    assert mounts["config"] == last_in_image("WORKDIR")
    assert mounts["store"] == last_in_image("VOLUME")
    assert f"XDG_STATE_HOME={Path(mounts['store']).parent}" in DOCKERFILE
    claim = {"name": "store", "persistentVolumeClaim": {"claimName": CLAIM["metadata"]["name"]}}
    assert claim in HEAD["spec"]["volumes"]
    # The image installs the pinned version, as the tests' environment does.
    assert CLUSTER["spec"]["rayVersion"].split(".")[:2] == metadata.version("ray").split(".")[:2]


def test_kuberays_probe_tells_a_running_server_from_none(server, tmp_path):
    program, *arguments = FRONT["readinessProbe"]["exec"]["command"]

    def probe(port):
        (tmp_path / "earsight.toml").write_text(f"port = {port}")
        return earsight(*arguments, cwd=tmp_path).returncode

    assert [program] == json.loads(last_in_image("ENTRYPOINT"))
    assert (probe(server.address.split(":")[1]), probe(free_port())) == (0, 1)
