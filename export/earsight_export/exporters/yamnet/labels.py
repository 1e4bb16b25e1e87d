"""How YAMNet's labels are told. Its file has only their names, in the order of AudioSet's ontology
(Gemmeke et al. 2017), where the kinds of a sound follow it."""

from collections.abc import Sequence

from earsight_protos import bundle_pb2 as pb

# A label, and the last of those under it. Wider ones come first.
RUNS = {
    "Speech": "Speech synthesizer",
    "Shout": "Children shouting",
    "Laughter": "Chuckle, chortle",
    "Crying, sobbing": "Wail, moan",
    "Singing": "Rapping",
    "Breathing": "Snort",
    "Cough": "Throat clearing",
    "Hands": "Clapping",
    "Heart sounds, heartbeat": "Heart murmur",
    "Animal": "Whale vocalization",
    "Domestic animals, pets": "Caterwaul",
    "Dog": "Whimper (dog)",
    "Cat": "Caterwaul",
    "Livestock, farm animals, working animals": "Honk",
    "Horse": "Neigh, whinny",
    "Cattle, bovinae": "Cowbell",
    "Pig": "Oink",
    "Goat": "Bleat",
    "Fowl": "Honk",
    "Chicken, rooster": "Crowing, cock-a-doodle-doo",
    "Turkey": "Gobble",
    "Duck": "Quack",
    "Goose": "Honk",
    "Wild animals": "Whale vocalization",
    "Roaring cats (lions, tigers)": "Roar",
    "Bird": "Bird flight, flapping wings",
    "Bird vocalization, bird call, bird song": "Squawk",
    "Pigeon, dove": "Coo",
    "Crow": "Caw",
    "Owl": "Hoot",
    "Rodents, rats, mice": "Patter",
    "Insect": "Bee, wasp, etc.",
    "Frog": "Croak",
    "Snake": "Rattle",
    "Music": "Scary music",
    "Musical instrument": "Scratching (performance technique)",
    "Plucked string instrument": "Ukulele",
    "Guitar": "Strum",
    "Keyboard (musical)": "Harpsichord",
    "Percussion": "Steelpan",
    "Drum": "Tabla",
    "Brass instrument": "Trombone",
    "Bowed string instrument": "Double bass",
    "Wind instrument, woodwind instrument": "Clarinet",
    "Bell": "Change ringing (campanology)",
    "Chime": "Wind chime",
    "Wind": "Wind noise (microphone)",
    "Thunderstorm": "Thunder",
    "Water": "Gurgling",
    "Rain": "Rain on surface",
    "Stream": "Waterfall",
    "Ocean": "Waves, surf",
    "Fire": "Crackle",
    "Vehicle": "Skateboard",
    "Boat, Water vehicle": "Ship",
    "Motor vehicle (road)": "Traffic noise, roadway noise",
    "Car": "Race car, auto racing",
    "Vehicle horn, car horn, honking": "Toot",
    "Skidding": "Tire squeal",
    "Truck": "Ice cream truck, ice cream van",
    "Emergency vehicle": "Fire engine, fire truck (siren)",
    "Rail transport": "Subway, metro, underground",
    "Train": "Train wheels squealing",
    "Aircraft": "Fixed-wing aircraft, airplane",
    "Aircraft engine": "Propeller, airscrew",
    "Engine": "Accelerating, revving, vroom",
    "Light engine (high frequency)": "Chainsaw",
    "Door": "Knock",
    "Doorbell": "Ding-dong",
    "Dishes, pots, and pans": "Cutlery, silverware",
    "Water tap, faucet": "Bathtub (filling or washing)",
    "Toothbrush": "Electric toothbrush",
    "Typing": "Computer keyboard",
    "Alarm": "Steam whistle",
    "Telephone": "Busy signal",
    "Siren": "Civil defense siren",
    "Whistle": "Steam whistle",
    "Mechanisms": "Single-lens reflex camera",
    "Clock": "Tick-tock",
    "Tick": "Tick-tock",
    "Camera": "Single-lens reflex camera",
    "Tools": "Drill",
    "Power tool": "Drill",
    "Explosion": "Boom",
    "Gunshot, gunfire": "Cap gun",
    "Fireworks": "Firecracker",
    "Wood": "Crack",
    "Glass": "Shatter",
    "Liquid": "Boiling",
    "Splash, splatter": "Slosh",
    "Pour": "Fill (with liquid)",
    "Thump, thud": "Thunk",
}
HORN, SMOKE = "Vehicle horn, car horn, honking", "Smoke detector, smoke alarm"
# Where a listener would put a label otherwise. A danger is never a kind of a harmless source.
PARENTS = {
    "Canidae, dogs, wolves": "Animal",
    "Singing": "Music",
    "Bell": "",
    "Snoring": "",
    HORN: "Vehicle",
    "Air horn, truck horn": HORN,
    "Train horn": HORN,
    "Car alarm": "Alarm",
    "Emergency vehicle": "Siren",
    SMOKE: "Fire alarm",
    "Beep, bleep": "Alarm",
    "Liquid": "Water",
    "Water tap, faucet": "Water",
    "Engine": "Vehicle",
}
BROAD = {
    *("Animal", "Domestic animals, pets", "Livestock, farm animals, working animals", "Fowl"),
    *("Wild animals", "Canidae, dogs, wolves", "Hands", "Water", "Liquid", "Vehicle", "Engine"),
    *("Motor vehicle (road)", "Light engine (high frequency)", "Door", "Alarm", "Mechanisms"),
    *("Tools", "Explosion", "Glass"),
}
# Each with its threshold. Few of its training clips had a place, so these scores are always low.
PLACES = {"Inside, small room": 0.05, "Outside, urban or manmade": 0.03}
# These tell of the recording, and not of anything that happened.
UNTOLD = {
    *("Silence", "Sound effect", "Reverberation", "Echo", "Noise", "Environmental noise", "Static"),
    *("Mains hum", "Distortion", "Sidetone", "White noise", "Pink noise", "Field recording"),
    *("Sine wave", "Harmonic"),
    # These places are wrong more often than right: a fan is the countryside, a playground a hall.
    *("Inside, large room or hall", "Inside, public space", "Outside, rural or natural"),
}
# A source's threshold, and the seconds for which it must be heard. YAMNet learnt from web videos,
# where goats and singing bowls are far more usual than round a home or in a street.
RARE, EVERYDAY, BRIEF, VAGUE = (0.8, 1.0), (0.3, 0.75), (0.25, 0.5), (0.25, 1.5)
CERTAIN = 0.7  # A source that needs only half a second is also told by one window that scores this.
SOURCES = {
    # Its guess for anything unclear, and near 1 when they are really there.
    (0.8, 0.75): ["Speech"],
    (0.7, 1.5): ["Music"],
    (0.4, 0.75): ["Rain", "Aircraft", "Bird", "Wind", "Car", "Truck", "Insect", "Snoring"],
    EVERYDAY: [
        *("Shout", "Laughter", "Whistling", "Walk, footsteps", "Run", "Cheering", "Applause"),
        *("Crowd", "Children playing", "Bell", "Thunderstorm"),
        *("Car alarm", "Motorcycle", "Bus", "Rail transport", "Lawn mower", "Idling"),
        *("Dishes, pots, and pans", "Blender", "Water tap, faucet", "Hair dryer", "Toilet flush"),
        *("Vacuum cleaner", "Keys jangling", "Typing", "Telephone", "Alarm clock", "Buzzer"),
        *("Hammer", "Jackhammer", "Sawing", "Power tool", "Fireworks", "Beep, bleep"),
    ],
    # Their scores stay low even when they are right.
    (0.2, 0.5): ["Ocean", "Chicken, rooster"],
    (0.1, 0.75): ["Crying, sobbing"],
    (0.1, 0.5): ["Chainsaw"],
    (0.15, 0.5): ["Fire", "Cough"],
    (0.06, 0.5): ["Clock", "Sneeze"],
    BRIEF: [
        *("Clapping", "Doorbell", "Slam", "Knock", "Thump, thud", "Smash, crash", "Bang"),
        "Breaking",
    ],
    (0.3, 0.25): ["Dog"],
    (0.6, 0.5): ["Cat", "Gunshot, gunfire"],
}
# Their scores are fused with the SED network's, and so scaled that all need the same.
DANGERS = dict.fromkeys(["Siren", HORN, "Fire alarm", "Shatter", "Screaming"], (0.5, 0.5))


def _parents(names: Sequence[str]) -> dict[str, str]:
    parents: dict[str, str] = {}
    for first, last in RUNS.items():
        parents |= dict.fromkeys(names[names.index(first) + 1 : names.index(last) + 1], first)
    return parents | PARENTS


def sound_labels(names: Sequence[str]) -> list[pb.SoundLabel]:
    parents = _parents(names)
    needs = {name: need for need, sources in SOURCES.items() for name in sources} | DANGERS

    def source(name: str) -> str:
        parent = parents.get(name)
        return source(parent) if parent and parent not in BROAD else name

    def label(name: str) -> pb.SoundLabel:
        if name in PLACES:
            return pb.SoundLabel(name=name, threshold=PLACES[name], role=pb.LABEL_ROLE_PLACE)
        if name in UNTOLD:
            return pb.SoundLabel(name=name, role=pb.LABEL_ROLE_UNTOLD)
        threshold, seconds = needs.get(source(name), VAGUE if name in BROAD else RARE)
        return pb.SoundLabel(
            name=name,
            threshold=threshold,
            danger=source(name) in DANGERS,
            min_seconds=seconds,
            parent=parents.get(name, ""),
            role=pb.LABEL_ROLE_BROAD if name in BROAD else pb.LABEL_ROLE_UNSPECIFIED,
            certain=CERTAIN if seconds <= BRIEF[1] else 0,
        )

    return [*map(label, names)]
