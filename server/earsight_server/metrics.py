"""What the server counts. Every label has a few fixed values, or comes from a camera's settings."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10, 30)
DROPS = (
    "damaged_packet",
    "stale_step",
    "stale_object_step",
    "stale_caption",
    "stale_speech",
    "unread_event",
    "unstored_event",
    "unindexed_view",
)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(f"earsight_{name}", about, labels, registry=registry)

        def seconds(name: str, about: str, label: str) -> Histogram:
            name = f"earsight_{name}_seconds"
            return Histogram(name, about, [label], registry=registry, buckets=SECONDS)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(f"earsight_{name}", about, labels, registry=registry)

        self.open_streams = gauge("open_streams", "Streams open now.")
        self.subscribers = gauge("subscribers", "Subscriptions to cameras open now.")
        self.camera_up = gauge("camera_up", "Whether media is arriving from a camera.", "camera")
        self.frame_age = gauge("camera_frame_age_seconds", "Since its last frame.", "camera")
        self.sound_age = gauge("camera_sound_age_seconds", "Since its last sound.", "camera")
        self.audio_level = gauge("camera_audio_level_dbfs", "Of its last 0.25 s.", "camera")
        self.reconnects = counter("camera_reconnects", "Connections lost or refused.", "camera")
        about = "Objects in a zone, or with none in the whole view. NaN while that is not known."
        self.objects = gauge("camera_objects", about, "camera", "label", "zone")
        about = "Objects that have come into a zone, or with none into the view."
        self.arrivals = counter("camera_arrivals", about, "camera", "label", "zone")
        self.store_up = gauge("store_up", "0 while cameras' events cannot be stored.")
        self.store_bytes = gauge("store_bytes", "The size of the stored events.")
        self.capacity = gauge("capacity_streams", "How many busy cameras there is room for.")
        self.load = gauge("load_ratio", "The share of the capacity that live streams take.")
        self.paused = gauge("paused_streams", "Live streams whose video waits for room.")
        self.reloads = counter("bundle_reloads", "New bundles, served or refused.", "result")
        self.expiry = gauge("certificate_expiry_timestamp_seconds", "When it expires.", "use")
        self.calls = counter("calls", "Calls that have ended, by gRPC status.", "method", "code")
        self.streams = counter("streams", "Streams that have ended, by gRPC status.", "code")
        self.events = counter("events", "Events produced, by type.", "type")
        self.drops = counter("drops", "Work that was dropped, by reason.", "reason")
        self.lag = seconds("lag", "How far live streams' results trail their media.", "track")
        self.queue = seconds("stage_queue", "Time that work waited for a stage.", "stage")
        self.compute = seconds("stage_compute", "Time that a stage took for a batch.", "stage")
        self.items = counter("stage_items", "Items that a stage has computed.", "stage")
        # A series that appears with its first count would show no increase.
        self.store_up.set(1)
        for result in ("served", "refused"):
            self.reloads.labels(result)
        for code in ("OK", "INTERNAL", "RESOURCE_EXHAUSTED", "UNAUTHENTICATED"):
            self.calls.labels("Watch", code)
        for reason in DROPS:
            self.drops.labels(reason)
