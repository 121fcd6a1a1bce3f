"""Calibration in the page. The node holds the takes, so every browser shows the same."""

import re

from helpers.page import ROOM, button, fill, is_told, open_view, press, sees
from helpers.speech import speech_from
from helpers.waiting import wait_for
from playwright.sync_api import expect

from tetraloc.settings import load


def open_marks(page, node):
    open_view(page, node, "marks")
    expect(page.locator("#plan .mark")).to_have_count(4)
    return page.locator("#marks-form fieldset").all()


def mouth_at(mark):
    return [float(field.input_value()) for field in mark.locator("input").all()]


def speak(mark, card, audio):
    card.speed = 5
    card.play(audio)

    def heard():  # a starved machine may drop audio, and the user would press again
        mark.get_by_role("button").click()
        expect(mark.page.locator("#said")).not_to_have_class("busy")
        return not mark.page.locator("#said").text_content()

    wait_for(heard, "a take")
    expect(mark).to_contain_text("Heard")


def test_swapped_cables_are_undone_and_only_the_result_that_is_shown_is_saved(page, phone, start_node, card):
    node = start_node(ROOM)
    truth = load(node.config).geometry()
    page.route("**/api/calibration", lambda route: route.abort(), times=1)
    marks = open_marks(page, node)
    for mark in marks[:3]:
        speak(mark, card, speech_from(mouth_at(mark), truth, 6)[:, [1, 0, 2, 3]])
    card.speed = 1

    open_view(page, node, "places")
    press(page, "Add a zone of directions")
    fill(page, Name="door")
    press(page, "Save")
    is_told(page, "is saved")
    open_view(page, node, "measure")
    fill(page, Ceiling=3)
    page.once("dialog", lambda dialog: dialog.dismiss())  # it would drop the takes
    press(page, "Save")
    press(page, "Discard")
    page.reload()
    open_marks(page, node)
    expect(page.locator("#plan .mark.heard")).to_have_count(3)

    press(page, "Calibrate")
    expect(page.get_by_role("row", name="Channel order")).to_contain_text("1, 0, 2, 3")
    shown = page.request.get(f"{node.url}api/calibration").json()["version"]
    height = open_marks(phone, node)[0].get_by_label("Mouth")
    expect(button(phone, "Save the calibration")).to_be_visible()
    height.fill("1.62")
    expect(phone.locator("#outcome")).to_be_hidden()
    press(phone, "Calibrate")
    expect(marks[0].get_by_label("Mouth")).to_have_value("1.62")
    expect(button(phone, "Save the calibration")).to_be_visible()
    assert page.request.put(f"{node.url}api/calibration", data={"version": shown}).status == 409

    button(page, "Save the calibration").dblclick()
    is_told(page, "The calibration is saved.")
    sees(page, "The room is saved")
    assert load(node.config).channels == (1, 0, 2, 3)
    expect(phone.locator("#marks-form")).not_to_contain_text("Heard")
    press(page, "Undo")
    is_told(page, "Undone")
    assert load(node.config).channels == (0, 1, 2, 3)


def test_two_swapped_marks_are_named(page, start_node, card):
    node = start_node(ROOM)
    marks = open_marks(page, node)
    for mark, stood in ((0, 0), (1, 3), (3, 1)):
        speak(marks[mark], card, speech_from(mouth_at(marks[stood]), load(node.config).geometry(), 6))
    press(page, "Calibrate")
    is_told(page, re.compile(r"mark 2 \(.*\) and mark 4 \(.*\) were swapped"))
    expect(button(page, "Save the calibration")).to_be_hidden()
