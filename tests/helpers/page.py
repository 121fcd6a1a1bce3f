"""What a person does with the page."""

import os
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1200, "height": 760}}
SIZE_M = (5.0, 4.0, 2.6)
ROOM = """
name = "den"  # the small room
[array]
position = [2.2, 1.5, 0.9]
[room]
size = [5.0, 4.0, 2.6]
"""


def on_own_ports(dead_port):
    """The environment for a node that has no settings file."""
    paths = [str(Path(__file__).with_name("own_ports")), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {"PYTHONPATH": os.pathsep.join(paths), "DEAD_PORT": str(dead_port)}


def hiss(channels=4):
    return np.random.default_rng(0).normal(0, 3e-4, (16000, channels))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def fill(page, **texts):
    """By label, with _ for a space."""
    for label, text in texts.items():
        page.get_by_label(label.replace("_", " ")).locator("visible=true").first.fill(str(text))


def sees(page, title):
    expect(page.locator("#title")).to_contain_text(title)


def is_told(page, text):
    """In the bar, which is always in view."""
    expect(page.locator("#bar")).to_contain_text(text)
    expect(page.locator("#bar")).to_be_in_viewport(ratio=0.99)


def problem(page, key):
    return page.locator(f"[data-key='{key}'] .problem")


def open_view(page, node, view):
    page.goto(f"{node.url}#{view}")
    expect(page.locator(f"section[data-view={view}]").first).not_to_have_attribute("hidden", "")


def walls(page, view="#plan"):
    """Left, bottom and pixels per metre of a room of SIZE_M, as the browser laid them out."""
    box = page.locator(f"{view} .floor").evaluate("floor => floor.getBoundingClientRect().toJSON()")
    return box["left"], box["bottom"], box["width"] / SIZE_M[0]


def pixel(page, x_m, y_m):
    left, bottom, scale = walls(page)
    return left + x_m * scale, bottom - y_m * scale


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def swipe(page, start, end):
    """With a finger, through the browser's own choice between scrolling and dragging."""
    session = page.context.new_cdp_session(page)
    for step, (x, y) in enumerate(np.linspace(start, end, 8).tolist()):
        touch = {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", touch)
    page.wait_for_timeout(150)  # a finger that has stopped flings nothing
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    session.detach()
