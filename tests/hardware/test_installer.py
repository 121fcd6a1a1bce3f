"""The installer's decisions, under a root of its own and among stand-ins. `make upgrade-test` runs the real thing."""

import os
import subprocess
from pathlib import Path

import pytest

INSTALLER = Path(__file__).parents[2] / "hardware/install.sh"
UNIT = "usr/local/lib/systemd/system/tetraloc.service"
# Each reads its orders from the environment. "running" holds the version that the service was last started with.
PROGRAMS = {
    "id": "echo 0",
    "uname": "echo ${KERNEL:-aarch64}",
    "dpkg": "echo ${SYSTEM:-arm64}",
    "dpkg-query": 'test "$FAILS" = apt || echo install ok installed',
    "apt-get": "exit 100",
    "df": "echo ${FREE_MB:-2000}",
    "sync": "",
    "systemd-sysusers": "",
    "sleep": "case $FAILS in later) rm running ;; hang-up) kill -HUP $PPID ;; power) kill -KILL $PPID ;; esac",
    "python3": """test $1 = -m || { echo ${PYTHON:-13}; exit; }
        mkdir -p $3/bin && touch $3/pyvenv.cfg && cp "$(dirname $0)/venv-python" $3/bin/python""",
    "venv-python": """case "$*" in
        *pip*) test "$FAILS" != pip && echo "#!$0 new" >"$(dirname $0)/tetraloc" ;;
        *locate*) test "$FAILS" != trial ;;
        esac""",
    "systemctl": """case "$*" in
        *is-active*) test -e running ;;
        stop*) rm -f running ;;
        restart*)
            version=$(cut -d' ' -f2 opt/tetraloc/bin/tetraloc)
            case $version/$FAILS in
            new/start) echo taken >var/lib/tetraloc/password && exit 1 ;;
            new/settings) echo garbled >var/lib/tetraloc/tetraloc.toml ;;
            esac
            ! grep -qs garbled var/lib/tetraloc/tetraloc.toml && echo $version >running ;;
        esac""",
}
OLD_NODE = {
    "opt/tetraloc/bin/tetraloc": "#!python old\n",
    UNIT: "the old unit\n",
    "var/lib/tetraloc/tetraloc.toml": "settings\n",
    "var/lib/tetraloc/tetraloc.toml.muted": "",
    "running": "old\n",
}


class System:
    def __init__(self, folder):
        self.root, self._programs = folder / "root", folder / "programs"
        for name in ("opt", "run/systemd/system", "usr/local/bin", "usr/sbin", "var/log"):
            (self.root / name).mkdir(parents=True)
        (self.root / "usr/sbin/mosquitto").touch(0o755)
        self._programs.mkdir()
        for name, script in PROGRAMS.items():
            (self._programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (self._programs / name).chmod(0o755)

    def install(self, *arguments, **orders):
        path = f"{self._programs}:{os.environ['PATH']}"
        environment = {"PATH": path, "TETRALOC_TEST_ROOT": self.root, **orders}
        done = subprocess.run([INSTALLER, *arguments], capture_output=True, text=True, env=environment, cwd=self.root)
        return done.returncode, done.stderr

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file() and not path.is_symlink())
        files = {str(path.relative_to(self.root)): path.read_text() for path in paths}
        return {name: text for name, text in files.items() if not name.startswith(("var/log", "usr/sbin"))}


@pytest.fixture
def bare(tmp_path):
    return System(tmp_path)


@pytest.fixture
def node(bare):
    for name, text in OLD_NODE.items():
        (bare.root / name).parent.mkdir(parents=True, exist_ok=True)
        (bare.root / name).write_text(text)
    return bare


@pytest.mark.parametrize(
    ("orders", "cure"),
    [
        ({"SYSTEM": "armhf", "PYTHON": "11"}, "arm_64bit=0"),
        ({"SYSTEM": "armhf"}, "no 32-bit package for Python 3.13"),
        ({"SYSTEM": "armhf", "KERNEL": "armv7l"}, "no 32-bit package for Python 3.13"),
        ({"SYSTEM": "armhf", "KERNEL": "armv6l", "PYTHON": "11"}, "Pi 3, 4 or 5"),
        ({"PYTHON": "9"}, "Bookworm"),
        ({"FREE_MB": "450"}, "Free 150 MB"),
    ],
)
def test_a_system_that_cannot_work_gets_one_line_before_anything_changes(bare, orders, cure):
    before = sorted(bare.root.rglob("*"))
    code, said = bare.install(**orders)
    assert (code, said.count("\n")) == (1, 1) and cure in said
    assert sorted(bare.root.rglob("*")) == before


def test_32_bit_bookworm_on_its_own_kernel_is_installed_and_removed(bare):
    assert bare.install(SYSTEM="armhf", KERNEL="armv7l", PYTHON="11") == (0, "")
    assert bare.files()["running"] == "new\n"
    assert bare.install("--remove") == (0, "")
    assert set(bare.files()) == {"running"}


def test_an_upgrade_keeps_the_state_and_leaves_no_second_copy(node):
    assert node.install() == (0, "")
    files = node.files()
    assert files["running"] == "new\n" and "LimitMEMLOCK=infinity" in files[UNIT]
    assert files["opt/tetraloc/bin/tetraloc"] == f"#!{node.root}/opt/tetraloc/bin/python new\n"
    assert all(files[name] == text for name, text in OLD_NODE.items() if name.startswith("var"))
    assert os.listdir(node.root / "opt") == ["tetraloc"]


@pytest.mark.parametrize("step", ["apt", "pip", "trial", "settings", "later"])
def test_a_failed_upgrade_says_one_line_and_leaves_the_old_node_running_as_it_was(node, step):
    code, said = node.install(FAILS=step)
    assert (code, said.count("\n")) == (1, 1)
    assert node.files() == OLD_NODE


def test_a_password_that_the_failed_version_took_from_the_card_is_kept(node):
    assert node.install(FAILS="start")[0] == 1
    assert node.files() == OLD_NODE | {"var/lib/tetraloc/password": "taken\n"}


def test_a_lost_connection_brings_the_old_node_back(node):
    assert node.install(FAILS="hang-up")[0] == 1
    assert node.files() == OLD_NODE


def test_after_a_power_cut_the_next_run_still_has_the_old_node_to_fall_back_on(node):
    assert node.install(FAILS="power")[0] == -9
    assert node.install(FAILS="pip")[0] == 1
    assert node.files() == OLD_NODE
