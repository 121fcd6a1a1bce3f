"""The live view and the plan, by mouse, finger and keyboard."""

import numpy as np
import pytest
from helpers.page import (
    ROOM,
    drag,
    fill,
    hiss,
    is_told,
    open_view,
    pixel,
    press,
    sees,
    swipe,
    walls,
)
from helpers.speech import speech_from
from helpers.waiting import wait_for
from playwright.sync_api import expect

from tetraloc.settings import load

MOUTH_M = (3.4, 2.6, 1.5)
LONG_NAME = "W" * 64
ZONES = f"""
[[zones]]
name = "{LONG_NAME}"
corners = [[2.6, 1.8], [4.8, 1.8], [4.8, 3.8], [2.6, 3.8]]
[[zones]]
name = "television"
azimuth = [170, 190]
ignore = true
"""
VIEWS = ("live", "microphones", "talk", "sides", "measure", "marks", "places", "connect", "more")
# WCAG 2.2: the contrast of each text against what lies behind it, and the size of each control.
AUDIT = """() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) Object.assign(context, { fillStyle: colour }).fillRect(0, 0, 1, 1);
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (each) => (each ? [...behind(each.parentElement), getComputedStyle(each).backgroundColor] : []);
  const faults = [];
  for (const each of document.querySelectorAll("body *:not(svg *, option)")) {
    if (!each.checkVisibility() || each.matches(":disabled, [aria-disabled=true]")) continue;
    const { width, height, right } = each.getBoundingClientRect();
    const [back, text] = [luminance(behind(each)), luminance([getComputedStyle(each).color])];
    const hasText = [...each.childNodes].some((child) => child.data?.trim());
    if (hasText && Math.max(back / text, text / back) < 4.5) faults.push(`contrast: ${each.outerHTML}`);
    if (each.matches("a, button, input, select") && Math.min(width, height) < 24) faults.push(each.outerHTML);
    if (each.matches("input, select, textarea") && !each.labels.length) faults.push(`label: ${each.outerHTML}`);
    if (right > document.documentElement.clientWidth) faults.push(`overflow: ${each.outerHTML}`);
  }
  return faults;
}"""


def talker_m(page, view):
    left, bottom, scale = walls(page, view)
    dots = page.locator(f"{view} .dot").evaluate_all("dots => dots.map(dot => dot.getBoundingClientRect().toJSON())")
    return [((d["x"] + d["width"] / 2 - left) / scale, (bottom - d["y"] - d["height"] / 2) / scale) for d in dots]


def test_the_live_view_shows_what_the_node_knows_and_no_more(phone, start_node, card, mosquitto):
    node, inbox = start_node(ROOM + ZONES), mosquitto.subscribe("tetraloc/den/#")
    card.play(speech_from(MOUTH_M, load(node.config).geometry(), 6))
    phone.goto(node.url)
    for view, truth_m in (("#plan", MOUTH_M[:2]), ("#side", MOUTH_M[::2])):
        wait_for(lambda v=view, t=truth_m: any(np.hypot(*np.subtract(at, t)) < 0.3 for at in talker_m(phone, v)), view)
    expect(phone.locator("#zones li")).to_have_text(f"{LONG_NAME}On")
    expect(phone.locator("#channels li")).to_have_count(4)
    card.play(hiss())
    expect(phone.locator("#turns b")).to_have_text(LONG_NAME)
    phone.get_by_label("Ignore television").click()
    wait_for(lambda: inbox.last("tetraloc/den/ignore/television") == "OFF", "the switch")

    phone.get_by_role("switch", name="Mute").tap()
    sees(phone, "Muted")
    wait_for(lambda: not card.is_open and inbox.last("tetraloc/den/mute") == "ON", "the mute")
    press(phone, "Unmute")
    sees(phone, "Nobody is speaking")

    card.unplug()
    sees(phone, "The node cannot hear")
    expect(phone.locator("#zones small")).to_have_text("Unknown")
    expect(phone.locator("#notices")).to_contain_text("The sound card is absent. Plug it in, or choose another")
    assert node.stop() == 0
    sees(phone, "No link to the node")
    expect(phone.locator("#channels")).to_have_text("Unknown while the node does not answer.")
    expect(phone.get_by_role("switch", name="Mute")).to_be_disabled()


def test_a_drawn_zone_switches_its_topic_and_its_name_stays_text(page, start_node, card, mosquitto):
    name = "<img src=x onerror=alert(1)>"
    node, inbox = start_node(ROOM), mosquitto.subscribe("tetraloc/den/zones/#")
    open_view(page, node, "places")
    press(page, "Draw a zone")
    drag(page, pixel(page, 2.6, 1.8), pixel(page, 4.8, 3.8))
    drag(page, pixel(page, 2.6, 1.8), pixel(page, 2.4, 1.7))
    page.get_by_role("button", name="Corner 3").press("ArrowLeft")
    fill(page, Name=name)
    press(page, "Save")
    press(page, "Draw a zone")
    for corner_m in ((0.2, 0.2), (1.5, 0.2), (0.2, 1.5), (0.2, 0.2)):
        page.mouse.click(*pixel(page, *corner_m))
    press(page, "desk")
    press(page, "Save")
    is_told(page, "“desk” is saved")
    box, triangle = load(node.config).zones
    np.testing.assert_allclose(box.corners, [(2.4, 1.7), (4.8, 1.8), (4.75, 3.8), (2.6, 3.8)], atol=0.02)
    np.testing.assert_allclose(triangle.corners, [(0.2, 0.2), (1.5, 0.2), (0.2, 1.5)], atol=0.02)

    wait_for(lambda: inbox.last(f"tetraloc/den/zones/{name}") == "OFF", "the new zone")
    card.play(speech_from(MOUTH_M, load(node.config).geometry(), 6))
    wait_for(lambda: inbox.last(f"tetraloc/den/zones/{name}") == "ON", "the zone to switch")
    assert inbox.last("tetraloc/den/zones/desk") == "OFF"
    page.get_by_role("button", name="desk Off").click()
    press(page, "Remove this zone")
    is_told(page, "“desk” is removed")
    page.get_by_role("link", name="Live").click()
    expect(page.locator("#plan .zone-name.on")).to_have_text(name)
    expect(page.locator("#zones b")).to_have_text(name)
    expect(page.locator("main img")).to_have_count(0)


def test_the_array_is_dragged_to_its_place_and_turned_by_its_arrow(page, start_node):
    node = start_node(ROOM)
    open_view(page, node, "measure")
    arrow = page.locator("#plan").get_by_role("button", name="The array's arrow")
    expect(arrow).to_be_visible()
    drag(page, pixel(page, 2.2, 1.5), pixel(page, 3.1, 1))
    expect(page.get_by_label("Array x")).not_to_have_value("2.2")
    box = arrow.bounding_box()
    drag(page, (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), pixel(page, 3.1, 3.5))
    press(page, "Save")
    sees(page, "The room is saved")
    array = load(node.config).array
    assert array.position == pytest.approx((3.1, 1, 0.9), abs=0.02)
    assert array.rotation == pytest.approx((90, 0, 0), abs=1)


def test_a_swipe_scrolls_and_only_a_ring_that_was_tapped_moves(phone, start_node):
    node = start_node(ROOM)
    for view, ring, field in (
        ("marks", "Mark 1", "#marks-form input"),
        ("measure", "The array.", "[data-key='array.position'] input"),
    ):
        open_view(phone, node, view)
        ring = phone.locator("#plan").get_by_role("button", name=ring)
        expect(ring).to_be_in_viewport()
        before, box = [each.input_value() for each in phone.locator(field).all()], ring.bounding_box()
        middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        swipe(phone, middle, middle - (0, 120))
        wait_for(lambda: phone.evaluate("scrollY") > 60, "the page to scroll")
        assert [each.input_value() for each in phone.locator(field).all()] == before
    phone.evaluate("scrollTo(0, 0)")
    phone.touchscreen.tap(*pixel(phone, 2.2, 1.5))
    swipe(phone, pixel(phone, 2.2, 1.5), pixel(phone, 1, 3))
    assert [float(each.input_value()) for each in phone.locator(field).all()] == pytest.approx([1, 3, 0.9], abs=0.03)
    assert phone.evaluate("scrollY") == 0
    for at_m in ((1, 3), (4, 1)):
        phone.touchscreen.tap(*pixel(phone, *at_m))
    assert float(phone.get_by_label("Array x").input_value()) == pytest.approx(4, abs=0.03)


def test_every_view_fits_a_phone_in_light_and_dark_and_no_focus_hides_under_the_bar(phone, start_node):
    node = start_node(ROOM + ZONES)
    phone.set_viewport_size({"width": 360, "height": 720})
    for view in VIEWS:
        open_view(phone, node, view)
        if view not in ("live", "more"):
            for part in ("#hint", "#buttons"):
                expect(phone.locator(part)).to_be_in_viewport(ratio=0.99)
        for scheme in ("light", "dark"):
            phone.emulate_media(color_scheme=scheme)
            assert phone.evaluate(AUDIT) == [], (view, scheme)
    open_view(phone, node, "marks")
    for _ in range(20):
        phone.keyboard.press("Tab")
        assert phone.evaluate("document.activeElement.getBoundingClientRect().bottom <= bar.offsetTop")


def test_the_speed_is_measured_and_goes_into_the_report(page, start_node):
    node = start_node()
    open_view(page, node, "more")
    page.route("**/api/bench", lambda route: route.continue_(post_data={"seconds": 1}))
    press(page, "Measure the speed")
    expect(page.get_by_role("row", name="Memory")).to_contain_text("MB")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    assert download.value.suggested_filename == "tetraloc-report.json"
    assert "quiet_cpu_ms_per_s" in download.value.path().read_text()


def test_zones_whose_axes_are_lost_are_unknown_until_the_user_vouches_for_them(page, start_node):
    node = start_node(f'[room]\nmemory = "gone"\n{ZONES}')
    page.goto(node.url)
    expect(page.locator("#zones small")).to_have_text("Unknown")
    page.get_by_role("link", name="Look").click()
    press(page, "The zones are right")
    expect(page.get_by_role("button", name=LONG_NAME)).to_contain_text("Off")
    assert load(node.config).room.memory is None


def test_a_floor_plan_is_drawn_and_outlasts_other_saves(page, start_node):
    node = start_node(ROOM)
    open_view(page, node, "measure")
    press(page, "It is not a box")
    drag(page, pixel(page, 3.5, 2.8), pixel(page, 3, 2.85))
    drag(page, pixel(page, 3.5, 4), pixel(page, 3.05, 4))
    press(page, "Save")
    sees(page, "The room is saved")
    open_view(page, node, "places")
    press(page, "Add a zone of directions")
    press(page, "table")
    press(page, "Save")
    is_told(page, "is saved")
    room = load(node.config).room
    np.testing.assert_allclose(room.corners, [(0, 0), (5, 0), (5, 2.8), (3, 2.8), (3, 4), (0, 4)], atol=0.02)
    assert (room.height, room.corners[3][0], room.corners[3][1]) == (2.6, room.corners[4][0], 2.8)
    expect(page.locator("#plan polygon.wall")).to_be_visible()

    open_view(page, node, "talk")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Forget the room")
    sees(page, "Which way is up?")
    assert (load(node.config).room.size, load(node.config).array.position) == (None, (2.2, 1.5, 0.9))


def test_a_seat_that_the_node_found_is_named_and_a_loudspeaker_is_overruled_and_forgotten(page, start_node, card):
    node = start_node(ROOM + "[[loudspeakers]]\nposition = [0.4, 3.5, 1.0]\n")
    card.speed = 12
    card.play(np.concatenate([speech_from(MOUTH_M, load(node.config).geometry(), 4, 1), hiss(), hiss()]))
    open_view(page, node, "places")
    page.get_by_role("button", name="Seat 1").click()
    card.speed = 1
    press(page, "sofa")
    press(page, "Save")
    expect(page.locator("#plan .name")).to_have_text(["sofa", "Loudspeaker"])
    (seat,) = load(node.config).seats
    assert (seat.number, seat.name) == (1, "sofa") and np.linalg.norm(np.subtract(seat.position, MOUTH_M)) < 0.2

    page.get_by_role("button", name="Loudspeaker").click()
    page.get_by_label("Hide its voices").uncheck()
    press(page, "Save")
    expect(page.get_by_role("button", name="Loudspeaker")).to_contain_text("Shown")
    assert [(each.position, each.hide) for each in load(node.config).loudspeakers] == [((0.4, 3.5, 1), False)]
    card.play(hiss())
    page.on("dialog", lambda dialog: dialog.accept())
    for name, label in (("Loudspeaker", "Forget this loudspeaker"), ("sofa", "Forget this seat")):
        page.get_by_role("button", name=name).click()
        press(page, label)
        is_told(page, "Forgotten.")
    expect(page.locator("#found-list")).to_be_hidden()
