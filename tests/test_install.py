"""The package outside the checkout, in environments of its own."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.answers import check_same_answers

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def environment(folder, *requirements):
    """Only from wheels, so with no compiler."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    run(*pip, "install", "--no-compile", "--only-binary", ":all:", *requirements)
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built through a git URL, from a commit of the working tree's packages."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in ("edge", "train", "quantize"):
        shutil.copytree(CHECKOUT / name, folder / "repository" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder / "repository")
    git = ["git", "-C", folder / "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--no-verify", "--no-gpg-sign", "--message", "Test"]):
        run(*git, *arguments)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, f"git+file://{folder}/repository")
    return next(folder.glob("tetraloc-*.whl"))


def test_the_demo_works_from_a_wheel_without_tensorflow_or_alsa(wheel, tmp_path):
    programs = environment(tmp_path / "environment", f"{wheel}[demo]")
    heading, *rows, before, summary = run(programs / "tetraloc", "demo", cwd=tmp_path).splitlines()
    assert "true x, y, z" in heading
    assert len(rows) >= 10
    error_m, held_percent = map(float, re.search(r"mean error (\S+) m, .* (\d+)%", summary).groups())
    assert summary.startswith("With the room found") and before.startswith("With no room")
    assert error_m < 0.4
    assert held_percent >= 85
    assert not list(tmp_path.glob("environment/lib/*/site-packages/tensorflow"))
    refused = subprocess.run([programs / "tetraloc", "run"], capture_output=True, text=True, cwd=tmp_path)
    assert (refused.returncode, refused.stderr[:32]) == (1, "Error: Capture needs pyalsaaudio")


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="tflite-runtime has no wheels after Python 3.11")
def test_tflite_runtime_and_numpy_1_give_the_same_answers(wheel, tmp_path):
    """What a 32-bit Pi installs, on this machine's processor."""
    programs = environment(tmp_path / "environment", wheel, "tflite-runtime==2.14.0", "numpy<2")
    shutil.rmtree(next(tmp_path.glob("environment/lib/*/site-packages/ai_edge_litert")))
    as_32_bit = "import platform; platform.machine = lambda: 'armv7l'; from tetraloc.cli import main; main()"
    check_same_answers([programs / "python", "-c", as_32_bit])
