"""Drawing zones and masks, and the settings that it gives."""

import pytest
from playwright.sync_api import expect

from earsight_server.config.settings import Settings
from tests.support.browser import DESKTOP, assert_accessible

PORCH = ((0.25, 0.2), (0.7, 0.2), (0.7, 1), (0.25, 1))


@pytest.fixture
def editor(page, site):
    page.set_viewport_size(DESKTOP)
    page.goto(f"{site.page}operator.html")
    page.get_by_role("button", name="Zones and masks of door").click()
    return page.get_by_role("dialog")


@pytest.fixture
def pasted(editor, tmp_path):
    """The camera, as a server reads it from a file into which the settings were pasted."""

    def read():
        toml = editor.get_by_label("Settings").input_value()
        path = tmp_path / "earsight.toml"
        path.write_text(f'[cameras.door]\n{toml}url = "rtsp://camera/"\n')
        return Settings.load(path, {}).cameras["door"]

    return read


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_a_zone_by_keyboard_and_a_mask_by_mouse_give_settings_that_load(page, editor, pasted):
    def at(x, y):
        return area["x"] + x * area["width"], area["y"] + y * area["height"]

    before = pasted()
    assert (before.zones, len(before.masks)) == ({"porch": PORCH}, 1)
    press(page, "Tab Enter Enter ArrowRight ArrowRight Enter ArrowDown Enter Enter Backspace")
    press(page, "Tab Shift+ArrowUp")
    expect(editor.get_by_role("status")).to_have_text("Corner 1 is at 50% across, 49.5% down.")
    assert pasted().zones == {"porch": PORCH, "zone 2": ((0.5, 0.495), (0.6, 0.5), (0.6, 0.55))}

    expect(editor.locator("img")).to_have_js_property("complete", True)
    editor.get_by_role("button", name="Add a mask").click()
    area = editor.locator("img").bounding_box()
    for corner in ((0.1, 0.1), (0.3, 0.1), (0.2, 0.4)):
        page.mouse.click(*at(*corner))
    page.mouse.down()
    page.mouse.move(*at(-0.1, 0.5), steps=2)
    page.mouse.up()
    assert pasted().masks[0] == before.masks[0]
    assert sum(pasted().masks[1], ()) == pytest.approx((0.1, 0.1, 0.3, 0.1, 0, 0.5), abs=0.005)
    assert_accessible(page, "editor")

    drawn = pasted()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Zones and masks of door")).to_be_focused()
    page.keyboard.press("Enter")
    assert pasted() == drawn


@pytest.mark.slow
def test_it_gives_no_settings_that_the_server_would_refuse(editor, pasted):
    editor.get_by_role("button", name="Add a zone").click()
    zone, triangle = editor.get_by_role("group", name="Zone 2"), "0,0 100,0 12.5,100"
    for name, corners, fault in (
        ("a", "10,10 20,20", "at least 3"),
        ("a", "10,10 20,20 30,30", "one line"),
        ("a", "10,10 20,20 30,101", "from 0 to 100"),
        ("a", "10,10 20,20 30", "pairs"),
        ("a", " ".join(f"{n % 100},{n % 7}" for n in range(257)), "256"),
        ("porch", triangle, "Another zone"),
        *((name, triangle, "A name has") for name in ("", "café", 'a" = 1', "a.b", "-a")),
    ):
        zone.get_by_label("Name").fill(name)
        zone.get_by_label("Corners").fill(corners)
        expect(zone.locator(".fault")).to_contain_text(fault)
        expect(editor.get_by_label("Settings")).to_have_value("")
    for name in ("1", "true", "Front door_2-b", "x" * 40):
        zone.get_by_label("Name").fill(name)
        assert pasted().zones[name] == ((0, 0), (1, 0), (0.125, 1))
    for _ in range(3):
        editor.get_by_role("button", name="Remove").first.click()
    assert (pasted().zones, pasted().masks) == ({}, ())
