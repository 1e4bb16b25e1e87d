"""Finds every model in this package, and loads a bundle with them."""

import gc
import logging

from earsight_server.errors import BadSetup
from earsight_server.metrics import Metrics
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.graph import cuda_fault

from .discovery import implementations

log = logging.getLogger(__name__)


def load_engine(bundle: Bundle, device: Device, metrics: Metrics | None = None) -> Engine:
    manifest = bundle.manifest
    if not (manifest.captioners and manifest.HasField("proposer") and manifest.HasField("sound")):
        raise BadSetup("the bundle holds only features: run `earsight export`")
    if device.name == "cuda" and (fault := cuda_fault()):
        raise BadSetup(fault)
    if device.name == "cuda" and manifest.target != "cuda":
        raise BadSetup("the bundle is tuned for a CPU: run `earsight export --device cuda`")
    return Engine(bundle, device, metrics or Metrics(), implementations(Model, __package__))


def load_on_best_device(
    bundle: Bundle, name: str, threads: int, gpu_gb: float, metrics: Metrics
) -> Engine:
    if name != "auto":
        return load_engine(bundle, Device.named(name, threads, gpu_gb), metrics)
    try:
        engine = load_engine(bundle, Device.named("cuda", threads, gpu_gb), metrics)
    except BadSetup as error:
        reason = str(error)
    else:
        log.info("Using CUDA")
        return engine
    gc.collect()  # The failed engine's sessions hold the GPU's memory, and lie in cycles.
    engine = load_engine(bundle, Device(threads=threads), metrics)
    log.info("Using the CPU, because %s", reason)
    return engine
