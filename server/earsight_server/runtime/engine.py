"""A bundle on a device: it loads each model once, and owns the threads that they run on."""

import logging
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

from earsight_server.errors import MissingModel
from earsight_server.metrics import Metrics

from .bundle import Bundle
from .device import Claim, Device, usable_cores
from .graph import Graph, Tensors
from .runner import Runner

log = logging.getLogger(__name__)
MAX_BATCH = 16
LOADERS = 3  # Each holds a second copy of the weights that it is loading.
BUSY_DECODING = 0.03  # The seconds of one core that a busy camera's decoding takes in a second.
# A small graph runs sooner on one CPU thread than it could be handed to more, or to a GPU.
ONE_THREAD = Device()

Loaded = TypeVar("Loaded", bound="Model")
In = TypeVar("In")
Out = TypeVar("Out")


class Model(ABC):
    """What all streams share of one kind of model. Each module of `inference` has a subclass."""

    at_start: ClassVar[bool] = True  # Otherwise it is loaded when a stream first needs it.
    for_cameras: ClassVar[bool] = False  # If so, it is also loaded to measure the capacity.

    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        """What it needs of the device's memory, under names that it gives to `Engine.part`."""
        return {}

    @abstractmethod
    def __init__(self, engine: "Engine") -> None: ...

    def try_out(self) -> None:  # noqa: B027 (most models need no trial)
        """Runs what a default stream needs, and times it if it is large."""

    @property
    def camera_cost(self) -> float:
        """The share of the machine that a busy camera takes of this model."""
        return 0.0


class SharedGraph(NamedTuple):
    """A graph, and the runner through which all streams use it."""

    graph: Graph
    runner: Runner[Tensors, Tensors]


def _parts(bundle: Bundle, device: Device, kinds: Sequence[type[Model]]) -> dict[str, Device]:
    """By each claim's name. A small GPU is kept for the models that every stream needs."""
    claims = {name: c for kind in kinds for name, c in kind.claims(bundle, device).items()}
    displaced = {}
    if not device.has_ample_room([*claims.values()]):
        later = [name for k in kinds if not k.at_start for name in k.claims(bundle, device)]
        displaced = dict.fromkeys(later, Device(threads=device.threads))
        claims = {name: claim for name, claim in claims.items() if name not in displaced}
    device.require_room([*claims.values()])
    if displaced:
        names = ", ".join(displaced)
        log.warning("These models run slowly, on the CPU, until `gpu_memory` is raised: %s", names)
    return dict(zip(claims, device.divided([*claims.values()]), strict=True)) | displaced


class Engine:
    """The models that are loaded from one bundle."""

    def __init__(
        self, bundle: Bundle, device: Device, metrics: Metrics, kinds: Sequence[type[Model]]
    ) -> None:
        self.manifest, self.folder, self.device = bundle.manifest, bundle.folder, device
        self.bundle, self._kinds = bundle, kinds
        self.metrics, self.batch = metrics, device.batch
        self._parts = _parts(bundle, device, kinds)
        self._models: dict[type[Model], Model] = {}
        self._graphs: dict[str, SharedGraph] = {}
        self._runners: list[Runner[Any, Any]] = []
        # For each model and graph, so that none waits for another to load.
        self._loading: dict[object, threading.Lock] = defaultdict(threading.Lock)
        try:
            self._load(self.model, [kind for kind in kinds if kind.at_start])
        except BaseException:
            self.close()
            raise

    def model(self, kind: type[Loaded]) -> Loaded:
        with self._loading[kind]:
            if kind not in self._models:
                self._models[kind] = kind(self)
        return cast(Loaded, self._models[kind])

    def part(self, claim: str, precision: str = "") -> Device:
        """The device, with the memory that this claim has been given."""
        return self._parts.get(claim, self.device).for_precision(precision)

    def share(self, path: str, role: str, device: Device = ONE_THREAD) -> SharedGraph:
        """Loads a graph of the bundle, and warms it up. Metrics name it by its role."""
        with self._loading[path]:
            if path not in self._graphs:
                graph = Graph(self.folder / path, device)
                runner = self.runner(role, graph.batch, device=device)
                self._graphs[path] = SharedGraph(graph, runner)
                runner.warm_up(graph.blank(), device.buckets)
        return self._graphs[path]

    def runner(
        self,
        role: str,
        compute: Callable[[list[In]], list[Out]],
        max_batch: int = MAX_BATCH,
        device: Device | None = None,
    ) -> Runner[In, Out]:
        runner = Runner(role, compute, max_batch, self.metrics, (device or self.device).name)
        self._runners.append(runner)
        return runner

    def try_out(self) -> None:
        def load_if_there(kind: type[Model]) -> None:
            with suppress(MissingModel):
                self.model(kind)

        self._load(load_if_there, [kind for kind in self._kinds if kind.for_cameras])
        for model in list(self._models.values()):
            model.try_out()

    @property
    def camera_cost(self) -> float:
        """The share of the machine that a busy camera takes."""
        models = sum(each.camera_cost for each in list(self._models.values()))
        return models + BUSY_DECODING / usable_cores()

    def close(self) -> None:
        for runner in self._runners:
            runner.close()

    def _load(self, load: Callable[[type[Model]], object], kinds: list[type[Model]]) -> None:
        """Side by side, but not on a GPU, where each warms up to find the batch that fits."""
        with ThreadPoolExecutor(LOADERS if self.device.name == "cpu" else 1, "loader") as pool:
            list(pool.map(load, kinds))
