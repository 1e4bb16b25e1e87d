"""A Ray cluster of several nodes on this machine."""

import os
import secrets
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# For the nodes and the front end alike.
ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Keeps every port on loopback.
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}
READY = "Finished initializing replica"
# In a process of its own, which takes the nodes with it when its input closes.
SCRIPT = """
import sys
from ray.cluster_utils import Cluster
cluster, node = Cluster(), {"num_cpus": int(sys.argv[2]), "object_store_memory": 10**8}
for number in range(int(sys.argv[1])):
    cluster.add_node(**node, node_ip_address="127.0.0.1", include_dashboard=False)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@contextmanager
def local_cluster(nodes, cpus):
    command = [sys.executable, "-c", SCRIPT, str(nodes), str(cpus)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | ENVIRONMENT, **pipes) as process:
        yield process.stdout.readline().strip()


def replicas():
    """Of the clusters that this process has started, once they have their models."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, FileNotFoundError):
            if "ServeReplica" in " ".join(process.cmdline()) and _is_ready(process):
                found.append(process)
    return found


def _is_ready(replica):
    """Serve writes this in a replica's own log when its constructor has returned."""
    files = (Path(each.path) for each in replica.open_files())
    return any(READY in log.read_text() for log in files if log.match("serve/replica_*.log"))
