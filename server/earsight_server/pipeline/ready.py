"""Checks a stream's configuration against the bundle, and says which models it gets."""

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadInput

from .audio.labels import SoundLabels
from .objects.labels import checked_labels
from .objects.track import finds_objects
from .speech.options import checked_language


def ready_for(manifest: Manifest, device: str, config: pb.StreamConfig) -> pb.Ready:
    """Refuses a configuration that asks for what the bundle lacks."""
    captioner = _captioner(manifest, config)
    sounds = SoundLabels(manifest.sound, manifest.taught, config.sounds).names
    roles = ("appearance", "motion", "proposer", "sound")
    models = {role: getattr(manifest, role).name for role in roles} | {"captioner": captioner}
    for each in manifest.clip_captioners:
        if each.name == captioner and each.HasField("proposer"):
            models["proposer"] = each.proposer.name
    if manifest.HasField("scene"):
        models["scene"] = manifest.scene.name
    checked_labels(config.objects.labels)
    if config.HasField("objects") and finds_objects(manifest):
        models["detector"] = manifest.detector.source
    if config.HasField("speech"):
        checked_language(manifest, config.speech.language)
        models["speech"] = manifest.speech.source
    return pb.Ready(device=device, models=models, sounds=sounds)


def _captioner(manifest: Manifest, config: pb.StreamConfig) -> str:
    names = [each.name for each in manifest.captioners]
    names += [each.name for each in manifest.clip_captioners]
    if (name := config.captioner or names[0]) not in names:
        raise BadInput(f"there is no captioner {name[:40]!r}; this server has: {', '.join(names)}")
    dense = [each.name for each in manifest.clip_captioners if each.HasField("proposer")]
    if config.overlapping and name not in dense:
        choices = ", ".join(dense) or "none"
        raise BadInput(f"{name} gives no overlapping events; of this server's, these do: {choices}")
    return name
