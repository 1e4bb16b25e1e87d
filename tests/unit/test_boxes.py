import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_protos.media.orientation import Orientation
from earsight_server.inference.detector import Detections, input_size
from earsight_server.media.box import WHOLE, Box
from earsight_server.media.framing import Framing
from earsight_server.media.picture import Picture

shares = st.floats(0, 1)
boxes = st.builds(Box, shares, shares, shares, shares)


def red_on_the_left(framing):
    pixels = np.zeros((120, 320, 3), np.uint8)
    pixels[:, :160, 0] = pixels[:, 160:, 2] = 255
    return Picture(av.VideoFrame.from_ndarray(pixels), framing)


def test_overlap_is_the_intersection_over_the_union():
    assert Box(0, 0, 0.5, 1).iou(Box(0.25, 0, 0.75, 1)) == pytest.approx(1 / 3)
    assert Box(0, 0, 0.2, 0.2).iou(Box(0.5, 0.5, 1, 1)) == Box(0, 0, 0, 0).iou(Box(0, 0, 0, 0)) == 0


@given(boxes, st.floats(0, 3), st.floats(0, 3))
def test_a_grown_box_stays_in_the_picture_and_any_box_can_be_cropped(box, width, height):
    grown = box.around(width, height)
    assert grown.shared_area(WHOLE) == pytest.approx(min(width, 1) * min(height, 1))
    assert red_on_the_left(Framing()).crop(box, 8).shape == (8, 8, 3)


def test_sizes_and_boxes_are_those_of_the_upright_picture():
    picture = red_on_the_left(Framing(Orientation(transposed=True)))
    assert (picture.size, picture.resized(24, 64).shape) == ((120, 320), (64, 24, 3))
    top, bottom = picture.crops([Box(0, 0, 1, 0.4), Box(0, 0.6, 1, 1)], 4)
    assert (top.mean((0, 1)).argmax(), bottom.mean((0, 1)).argmax()) == (0, 2)


def test_a_crop_shows_nothing_of_what_is_masked():
    picture = red_on_the_left(Framing(masks=(((0, 0), (0.5, 0), (0.5, 1), (0, 1)),)))
    assert picture.crop(Box(0.1, 0.1, 0.4, 0.9), 16)[..., 0].max() == 0


@pytest.mark.parametrize(
    ("size", "scaled"),
    [((640, 480), (512, 384)), ((1920, 1080), (576, 320)), ((1, 4000), (320, 576))],
)
def test_the_detector_gets_the_nearest_of_a_few_shapes(size, scaled):
    assert input_size(*size, 512 * 384) == scaled


def test_an_object_is_found_once_and_a_group_of_labels_adds_up():
    corners = [[0, 0, 0.5, 0.5], [0.01, 0, 0.5, 0.5], [0.6, 0.6, 1, 1]]
    chances = [[0.92, 0], [0.97, 0], [0.45, 0.5]]
    detections = Detections(("car", "truck"), np.array(corners), np.array(chances))
    assert [(each.label, each.score) for each in detections.found(0.9)] == [("car", 0.97)]
    assert [each.label for each in detections.found(0.9, {"car", "truck"})] == ["car", "truck"]
    assert detections.found(0.9, {"dog"}) == []
