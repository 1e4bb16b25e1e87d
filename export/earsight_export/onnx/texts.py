"""Texts for calibrating and checking graphs: names, captions and questions."""

CALIBRATION_TEXTS = (
    "a photo of a door.",
    "a photo of a delivery van.",
    "stairs",
    "an old woman walks a small brown dog along the pavement",
    "two children are playing football in a park.",
    "a parcel left on the porch at night",
    "how many people are in the room?",
    "read the expiry date on this label",
)
CHECK_TEXTS = ("a photo of a cat.", "where did i put my keys?", "a man pours water into a glass")
