"""How often SCNs name the right sound, on the synthetic set that scripts/mix_sounds.py makes."""

import argparse
from pathlib import Path
from statistics import mean

from earsight_models.captioners.examples import examples_of, written
from earsight_models.captioners.scn import Scn
from earsight_models.data.features.store import Store
from earsight_models.scores.captions import caption_scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", type=Path, nargs="+", metavar="CHECKPOINT")
    parser.add_argument("--features", type=Path, required=True, metavar="DIR")
    parser.add_argument("--split", choices=["validate", "test"], default="test")
    args = parser.parse_args()
    store = Store(args.features)
    heard = examples_of(store.split(args.split, store.kinds))
    references = [each.event.captions for each in heard]
    # A named sound is what all of a video's captions begin with.
    truth = [said[0].split(" as ")[0] if _is_named(said) else "" for said in references]
    phrases = tuple(set(truth) - {""})
    for path in args.checkpoints:
        network = Scn.load(path)
        captions = written(network, examples_of(store.split(args.split, network.settings.features)))
        groups = {"named": [], "unnamed": [], "silent": []}
        right = []
        for example, phrase, caption in zip(heard, truth, captions, strict=True):
            group = "named" if phrase else "unnamed" if example.recording.patches else "silent"
            groups[group].append(caption.startswith(phrases))
            right += [caption.startswith(phrase)] if phrase else []
        naming = ", ".join(f"{mean(g):.0%} of {len(g)} {name}" for name, g in groups.items())
        cider = caption_scores(references, captions)["cider"]
        print(
            f"{network.settings.audio}: CIDEr {cider:.1f}; right {mean(right):.0%}; any: {naming}"
        )


def _is_named(captions: tuple[str, ...]) -> bool:
    return len({caption.split(" as ")[0] for caption in captions}) == 1


if __name__ == "__main__":
    main()
