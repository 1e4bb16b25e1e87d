"""The names among which the image-text model chooses. It only ever says which words fit best, so
it needs names for what a detector mistakes, and for places where there is nothing."""

from collections.abc import Iterable


def names(text: str) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) for name in text.split(","))


PERSON = "person"
VEHICLES = names("bicycle, car, motorcycle, airplane, bus, train, truck, boat")
ANIMALS = names("bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe")
# The default detector's labels.
DETECTED = (
    PERSON,
    *VEHICLES,
    *ANIMALS,
    *names("""traffic light, fire hydrant, stop sign, parking meter, bench, backpack, umbrella,
    handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat,
    baseball glove, skateboard, surfboard, tennis racket, bottle, wine glass, cup, fork, knife,
    spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake,
    chair, couch, potted plant, bed, dining table, toilet, tv, laptop, mouse, remote, keyboard,
    cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors,
    teddy bear, hair drier, toothbrush"""),
)
# Things that come and go, or that people look for, and that the detector has no label for.
OTHER_THINGS = names("""cardboard box, parcel, envelope, shopping bag, van, scooter, stroller,
    wheelchair, shopping cart, fox, deer, squirrel, rabbit, raccoon, shoe, hat, jacket, glasses,
    key, wallet, toy, plate, can, jar, pen, sheet of paper, towel, pillow, basket, bucket, ladder,
    traffic cone, trash can, walking stick""")
# What stays where it is.
FIXTURES = names("""door, window, stairs, gate, fence, railing, pole, street light, sign, mailbox,
    manhole cover, utility cabinet, crosswalk, curb, tree, bush, building, elevator, cupboard,
    shelf, desk, lamp, mirror, curtain, picture frame, radiator, rug, statue""")
# What a crop shows where there is no thing.
BACKGROUNDS = names("""wall, floor, ceiling, empty room, empty road, asphalt, pavement, grass, sky,
    water, snow, shadow, reflection, blur""")
VOCABULARY = (*DETECTED, *OTHER_THINGS, *FIXTURES, *BACKGROUNDS)
# A street's thin or distant parts, which the model barely tells from the rest of the street.
FAINT = names("""curb, kerb, pole, post, lamp post, lamppost, street light, railing, fence, gate,
    tree, building, sidewalk, pavement""")

# Labels that mean something else, or little, outside a list of objects.
PLAINER = {"mouse": "computer mouse", "remote": "remote control", "tie": "necktie"}


def with_article(name: str) -> str:
    return f"{'an' if name.startswith(tuple('aeiou')) else 'a'} {name}"


def listed(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def prompt(name: str) -> str:
    """The text that stands for a thing."""
    return f"a photo of {with_article(PLAINER.get(name, name))}."
