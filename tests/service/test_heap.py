"""Each case has a process of its own, because the allocator's settings last."""

import subprocess
import sys

import pytest

START = """
import resource
import numpy as np
from tetraloc.locate.model import Model
from tetraloc.service.heap import keep_heap_level
from tetraloc.service.machine import memory_mb
keep_heap_level()
model = Model()
"""


def printed(code):
    return float(subprocess.check_output([sys.executable, "-c", START + code]))


def test_a_rare_large_block_leaves_the_heap_no_larger():
    grown_mb = printed("""
before_mb = memory_mb()
np.ones(6_000_000, np.uint8)
print(memory_mb() - before_mb)
""")
    assert grown_mb < 1


@pytest.mark.parametrize("microphones", [4, 8])
def test_ranging_takes_no_fresh_pages(microphones):
    faults = printed(f"""
from tetraloc.geometry import Geometry
from tetraloc.locate.layout import SPAN_SAMPLES
from tetraloc.locate.two_stage import TwoStage
rng = np.random.default_rng(0)
stages = TwoStage(model, Geometry.in_box(rng.uniform(-0.05, 0.05, ({microphones}, 3)), np.ones(3), np.array([8, 6, 3])))
for span in rng.standard_normal((12, SPAN_SAMPLES, {microphones}), np.float32):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    stages.range(span, stages.strongest(span))
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
""")
    assert faults < 100  # one mapped block has 146 pages or more
