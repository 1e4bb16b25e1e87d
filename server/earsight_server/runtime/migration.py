"""Reads a released bundle's manifest as one of the present format. The files are not changed."""

from earsight_protos.bundle_pb2 import ChatTemplate, Manifest

OLDEST_FORMAT = 5
_EDGE = "<fake_token_around_image>"
_ROWS = ("".join(f"{_EDGE}<row_{r}_col_{c}>{{patches}}" for c in (1, 2)) for r in (1, 2))
# Format 5 could hold no other model, and so did not describe it.
SMOLVLM_TEMPLATE = ChatTemplate(
    turn="<|im_start|>User:{images}{question}<end_of_utterance>\nAssistant:{opening}",
    whole=f"{_EDGE}<global-img>{{patches}}{_EDGE}",
    tiled="\n".join([*_ROWS, _EDGE]),
    grid=2,
    patch="<image>",
)


def migrate(manifest: Manifest) -> Manifest:
    if manifest.format == 5:
        for number, model in enumerate(manifest.captioners, 1):
            model.architecture, model.answers = "smolvlm", number == len(manifest.captioners)
            model.template.CopyFrom(SMOLVLM_TEMPLATE)
        manifest.format = 6
    return manifest
