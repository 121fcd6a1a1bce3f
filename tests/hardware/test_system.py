import hashlib
import json
import lzma
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HARDWARE = Path(__file__).parents[2] / "hardware"
UNITS = sorted(HARDWARE.glob("system/usr/local/lib/systemd/system/*.service"))


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_shellcheck_finds_nothing():
    scripts = [*HARDWARE.rglob("*.sh"), *HARDWARE.glob("image/files/etc/kernel/*/*")]
    assert run("shellcheck", "--external-sources", "--source-path=SCRIPTDIR", *scripts) == (0, "")


def test_systemd_understands_every_line_of_the_units(tmp_path):
    shutil.copytree(HARDWARE / "system", tmp_path, dirs_exist_ok=True)
    for program in ("opt/tetraloc/bin/tetraloc", "opt/tetraloc/bin/python", "usr/sbin/mosquitto", "usr/bin/sync"):
        (tmp_path / program).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / program).touch(0o755)
    shutil.copytree("/lib/systemd/system", tmp_path / "usr/lib/systemd/system", symlinks=True)
    names = [unit.name for unit in UNITS]
    assert len(names) == 3
    assert run("systemd-analyze", "verify", f"--root={tmp_path}", *names) == (0, "")


def test_systemd_rates_the_service_as_well_confined():
    (unit,) = (unit for unit in UNITS if unit.name == "tetraloc.service")
    code, report = run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    assert code == 0, report


@pytest.mark.parametrize("arguments", [["--purge"], ["--remove", "now"]])
def test_the_installer_refuses_what_it_does_not_know(arguments):
    code, said = run(HARDWARE / "install.sh", *arguments)
    assert (code, said.count("\n")) == (1, 1)
    assert "[--remove]" in said


def test_the_manifest_describes_the_download_and_what_it_unpacks_to(tmp_path):
    image, download = tmp_path / "my card.img", tmp_path / "my card.img.xz"
    image.write_bytes(bytes(4096))
    download.write_bytes(lzma.compress(bytes(4096)))
    manifest = json.loads(run(sys.executable, HARDWARE / "image/manifest.py", image)[1])
    (entry,) = manifest["os_list"]
    assert entry["url"] == f"file://{tmp_path}/my%20card.img.xz"
    assert (entry["extract_size"], entry["extract_sha256"]) == (4096, hashlib.sha256(bytes(4096)).hexdigest())
    assert entry["image_download_sha256"] == run("sha256sum", download)[1].split()[0]
    assert entry["init_format"] == "cloudinit"
    assert entry["devices"] == [device["tags"][0] for device in manifest["imager"]["devices"]]
    assert entry["devices"] == ["pi5-64bit", "pi4-64bit", "pi3-64bit"]

    released = json.loads(run(sys.executable, HARDWARE / "image/manifest.py", image, "https://example.org/v1/")[1])
    assert released["os_list"] == [entry | {"url": "https://example.org/v1/my%20card.img.xz"}]
