"""Loads the bundle that the settings name, and refuses one that cannot serve their cameras."""

from functools import partial

from earsight_server.config.settings import Settings
from earsight_server.errors import BadInput, BadSetup
from earsight_server.inference.registry import load_on_best_device
from earsight_server.inference.text_reader import TextReader
from earsight_server.metrics import Metrics
from earsight_server.pipeline.ready import ready_for
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.reloading import Reloader


def open_reloader(settings: Settings) -> Reloader:
    return Reloader(settings.models, partial(_load, settings))


def _load(settings: Settings, old: Engine | None) -> Engine:
    bundle = Bundle.open(settings.models)
    bundle.require_undamaged()
    device, metrics = (old.device.name, old.metrics) if old else (settings.device, Metrics())
    engine = load_on_best_device(bundle, device, settings.threads, settings.gpu_memory, metrics)
    try:
        if settings.ocr_models:
            engine.model(TextReader).use_models_in(settings.ocr_models)
        for name, camera in settings.cameras.items():
            try:
                ready_for(engine.manifest, engine.device.name, camera.config())
            except BadInput as error:
                raise BadSetup(f"cameras.{name}: {error}") from error
        if old or settings.capacity != 0:
            engine.try_out()
    except BaseException:
        engine.close()
        raise
    return engine
