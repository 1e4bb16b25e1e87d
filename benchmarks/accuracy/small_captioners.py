"""ADL, SCN and a cascade, on one frame, before and after the check.

The cascade asks the VLM wherever the check changes the stand-in's caption.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path

from earsight_models.data.clips import middle_picture, read_msvd
from earsight_models.scores.captions import caption_scores
from earsight_models.scores.chair import Chair
from earsight_models.vlm.stills import read_stills
from earsight_server.config.tuning import TUNING
from earsight_server.inference.image_text import ImageText
from earsight_server.inference.registry import load_engine
from earsight_server.inference.small_captioners.model import SmallCaptioners
from earsight_server.inference.small_captioners.stand_in import CANDIDATES, of_vectors
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.media.picture import Picture
from earsight_server.pipeline.grounding.checking.check import CaptionCheck
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Priority

NOW = Priority.LIVE


def captions(engine: Engine, picture: Picture) -> dict[str, str]:
    tower, shared, said = engine.model(ImageText), engine.model(SharedVlm), {}
    check = CaptionCheck(Evidence(engine, picture, NOW), TUNING.check)
    [vector] = tower.see([picture.rgb(tower.size)], NOW)
    for name in CANDIDATES:
        [draft] = of_vectors(engine.model(SmallCaptioners).by_name[name], [vector])
        said |= {f"{name} unchecked": draft, name: check.caption(draft)}
    if (text := said[CANDIDATES[0]]) != said[f"{CANDIDATES[0]} unchecked"]:
        request = CaptionRequest(shared.default, picture.rgb(shared.default.size))
        text = check.awaited(shared.runner.submit(request, NOW))
    return said | {"cascade": text}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coco", type=Path, required=True, metavar="DIR")
    parser.add_argument("--msvd", type=Path, required=True, metavar="DIR")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    parser.add_argument("--captions", type=Path, metavar="FILE", help="write them here, as JSON")
    args = parser.parse_args()
    stills, clips = read_stills(args.coco / "validate.jsonl")[1::2], read_msvd(args.msvd)
    chair = Chair(args.coco / "synonyms.txt")
    with closing(load_engine(Bundle.open(args.models), Device())) as engine:
        coco = [captions(engine, each.picture()) for each in stills]
        msvd = [captions(engine, middle_picture(each.path)) for each in clips]
    if args.captions:
        args.captions.write_text(json.dumps({"coco": coco, "msvd": msvd}, indent=1), "utf-8")
    references = [each.captions for each in stills]
    for name in coco[0]:
        texts = [each[name] for each in coco]
        scores = chair.scores([each.labels for each in stills], references, texts)
        scores["coco_cider"] = caption_scores(references, texts)["cider"]
        scores["msvd_cider"] = caption_scores(
            [each.captions for each in clips], [each[name] for each in msvd]
        )["cider"]
        print(name, {key: round(value, 1) for key, value in scores.items()})


if __name__ == "__main__":
    main()
