"""The parts of the image's build that need no emulator."""

import subprocess
import sys
from pathlib import Path

IMAGE = Path(__file__).parents[2] / "hardware/image"
FIRST = """/dts-v1/; / { model = "Pi 5"; soc { gpio@0 { reg = <0 0x30>; same = "a"; }; uart { irq = <121>; }; }; };"""
D0 = """/dts-v1/; / { model = "Pi 5, D0"; soc { flag; gpio@0 { reg = <0 0x20>; same = "a"; names = "x", "yz"; };
    uart { irq = <121>; }; added { odd = [01 02 03]; empty { }; }; }; };"""


def output(*command, stdin=b""):
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def test_the_overlay_turns_the_first_pi_5s_device_tree_into_the_later_ones(tmp_path):
    first, d0 = tmp_path / "bcm2712-rpi-5-b.dtb", tmp_path / "bcm2712-d-rpi-5-b.dtb"
    for tree, source in ((first, FIRST), (d0, D0)):
        output("dtc", "-q", "-o", tree, "-I", "dts", stdin=source.encode())
    output(sys.executable, IMAGE / "files/usr/local/lib/pi5_overlay.py", tmp_path)
    overlay, applied = tmp_path / "overlays/bcm2712d0.dtbo", tmp_path / "applied.dtb"
    output("fdtoverlay", "-i", first, "-o", applied, overlay)
    assert output("dtc", "-q", "--sort", "-O", "dts", applied) == output("dtc", "-q", "--sort", "-O", "dts", d0)
    assert b"uart" not in overlay.read_bytes()


def test_backports_come_from_the_same_mirror_and_key_as_the_rest(tmp_path):
    apt = tmp_path / "etc/apt"
    for folder in ("sources.list.d", "preferences.d"):
        (apt / folder).mkdir(parents=True)
    line = "deb [signed-by=/key.gpg] http://mirror.example/debian {} main non-free-firmware\n"
    (apt / "sources.list").write_text("".join(map(line.format, ("trixie", "trixie-updates", "trixie-security"))))
    output(IMAGE / "use-backports.sh", tmp_path)
    assert (apt / "sources.list.d/backports.list").read_text() == line.format("trixie-backports")
    assert "Pin: release n=trixie-backports\n" in (apt / "preferences.d/backports").read_text()
