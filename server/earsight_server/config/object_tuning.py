"""The thresholds by which objects are found, followed and named."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ObjectTuning:
    """Areas and distances are shares of the view, unless they are said to be a box's."""

    step_seconds: float = 0.25  # Between two thumbnails, and two detections of something new.
    follow_seconds: float = 0.5  # Between two detections of what is known.

    # A thumbnail's pixel has changed by so many levels, and so many times its usual flicker.
    changed_above: float = 20.0
    flicker_margin: float = 3.0
    flicker_seconds: float = 20.0
    background_seconds: float = 5.0  # How slowly the background follows small changes.
    absorb_seconds: float = 6.0  # A change that nothing accounts for then becomes background.
    new_view_above: float = 0.6  # If more has changed, the camera has moved or the light has.
    least_change: float = 0.0005  # Less than this wakes no detector.
    least_region: float = 0.003  # For a change that the detector has no box for.
    least_box: float = 0.001

    # A box is of something that has moved if a share of it has changed, and it correlates with
    # the background by less than so much. A person who sits moves little.
    moved: tuple[float, float] = (0.25, 0.8)
    person_moved: tuple[float, float] = (0.015, 0.98)
    stirs_above: float = 0.1  # Of a box, since the last step.
    box_margin: float = 1.2  # Changes within this many times a box's size belong to its object.

    # The detector's chance:
    candidate: float = 0.5
    sure_person: float = 0.9

    # Following. Overlaps are intersections over unions.
    least_overlap: float = 0.1
    reach: float = 0.8  # Without overlap: how many of its own sizes a box may be from its forecast.
    same_place: float = 0.6
    part_of: float = 0.6  # With this share of the smaller in the larger, two boxes are one thing.
    crowded_sightings: int = 4  # Before a person within another's box counts as a second one.
    travelled: float = 0.25  # Of its own size.
    looks_same: float = 0.6  # The correlation at which an undetected object is still there.
    rest_seconds: float = 2.0
    # How long an object may go unseen:
    candidate_seconds: float = 0.6
    edge_seconds: float = 1.25
    hidden_seconds: float = 3.0
    zone_seconds: float = 0.5  # How long it must be in or out of a zone, to count as that.

    # The second opinion.
    opinions_per_step: int = 2
    opinions_per_object: int = 6  # While it moves. It gets one more whenever it comes to rest.
    agrees: float = 0.15  # The chance of the kind that the detector gave,
    sure_alone: float = 0.6  # and of any other.
    vehicle_odds: float = 1.5  # Added to the log odds of road vehicles, for a thing that travels.
    # In log odds below the best name:
    person_denied_beyond: float = 7.0
    gone_beyond: float = 3.5  # For a mover that the detector has lost, as it does one who lies.
    fits_within: float = 1.0
    more_detail: float = 1.5  # A nameless thing has this many times the edges of what it covers.
