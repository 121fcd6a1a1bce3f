"""Imports run one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(CHECKOUT / top).with_suffix("").parts).removesuffix(".__init__"): path
    for top in ("edge", "train", "quantize")
    for path in (CHECKOUT / top).rglob("*.py")
}


def imports_of(module):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (name if (name := f"{node.module}.{a.name}") in MODULES else node.module for a in node.names)


@pytest.mark.parametrize("depth", [2, None], ids=["packages", "modules"])
def test_the_imports_form_no_cycle(depth):
    def part(module):
        return ".".join(module.split(".")[:depth])

    needs = {part(module): set() for module in MODULES}
    for module in MODULES:
        needs[part(module)] |= {part(name) for name in imports_of(module) if name in MODULES} - {part(module)}
    order = list(TopologicalSorter(needs).static_order())  # raises at a cycle, and names it
    assert order.index(part("tetraloc.locate.localizer")) < order.index(part("tetraloc.track.tracker"))


def test_the_device_needs_nothing_of_training():
    used = {
        name.split(".")[0] for module in MODULES if module.split(".")[0] == "tetraloc" for name in imports_of(module)
    }
    assert not used & {"tetraloc_train", "tetraloc_quantize", "tensorflow", "keras", "scipy", "pyroomacoustics"}


@pytest.mark.parametrize("package", ["geometry", "track", "survey"])
def test_the_pure_packages_have_no_clock_thread_or_socket(package):
    used = {name for module in MODULES if module.startswith(f"tetraloc.{package}") for name in imports_of(module)}
    assert "numpy" in used
    assert not used & {"time", "datetime", "os", "json", "threading", "subprocess", "socket", "paho.mqtt.client"}


def test_the_running_node_loads_no_library_for_files_or_tables():
    """They would cost megabytes of its hundred."""
    program = "import sys, tetraloc.cli, tetraloc.web.server; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "tetraloc.service.node" in loaded
    assert not loaded & {"soundfile", "soxr", "rich", "matplotlib"}
