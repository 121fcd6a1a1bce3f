"""What can be read off a fresh card without starting it."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from card import Card, output


@dataclass(frozen=True)
class Board:
    """The emulator has none of this hardware, so it would start without any of it."""

    firmware: list[str]  # from Raspberry Pi's documentation of the boot partition
    trees: dict[str, str]  # each that the firmware takes with upstream_kernel=1, and that board's Wi-Fi chip
    early_drivers: list[str]  # in the kernel or its initramfs
    drivers: list[str]  # for USB, Ethernet and the temperature


PI_5_TREE, PI_5_D0_TREE, PI_5_D0_OVERLAY = "bcm2712-rpi-5-b.dtb", "bcm2712-d-rpi-5-b.dtb", "overlays/bcm2712d0.dtbo"
BOARDS = {
    "Pi 3": Board(
        ["bootcode.bin", "start.elf", "fixup.dat"],
        {"bcm2837-rpi-3-b.dtb": "43430", "bcm2837-rpi-3-b-plus.dtb": "43455"},
        ["bcm2835"],
        ["dwc2", "smsc95xx", "lan78xx", "sdhci-iproc", "bcm2835_thermal"],
    ),
    "Pi 4": Board(
        ["start4.elf", "fixup4.dat"],
        {"bcm2711-rpi-4-b.dtb": "43455"},
        ["sdhci-iproc", "gpio-regulator", "fixed", "gpio-raspberrypi-exp"],
        ["pcie-brcmstb", "reset-raspberrypi", "xhci-pci", "genet", "bcm2711_thermal"],
    ),
    "Pi 5": Board(
        [],  # it is all in the board's EEPROM
        {PI_5_TREE: "43455", PI_5_D0_TREE: "43455"},
        [
            *("sdhci-brcmstb", "gpio-regulator", "fixed", "gpio-brcmstb", "pinctrl-brcmstb-bcm2712", "irq-brcmstb-l2"),
            *("pcie-brcmstb", "irq-bcm2712-mip", "rp1_pci"),
        ],
        ["clk-rp1", "pinctrl-rp1", "dwc3", "xhci-plat-hcd", "macb", "broadcom"],
    ),
}
EARLY_DRIVERS = ["mmc_block", "ext4"]
DRIVERS = ["snd-usb-audio", "brcmfmac", "brcmfmac-wcc", "brcmfmac-cyw", "clk-raspberrypi", "raspberrypi-cpufreq"]
ARM64_KERNEL_MAGIC = b"ARM\x64"


def check_boot_chain(card: Card) -> None:
    assert card.table["label"] == "dos"
    assert card.table["partitions"][0]["type"] == "c", "The boot ROM wants FAT first."
    config = card.boot_config()
    assert config["arm_64bit"] == config["upstream_kernel"] == "1"
    assert card.read(config["kernel"])[56:60] == ARM64_KERNEL_MAGIC
    (command_line,) = card.read("cmdline.txt").decode().splitlines()
    assert {"root=LABEL=tetraloc", "rootwait"} <= set(command_line.split())
    assert "cma=" not in command_line, "That can stop a Pi 4 from booting."


def check_board(card: Card, name: str) -> None:
    board, config = BOARDS[name], card.boot_config()
    missing = {*board.firmware, *board.trees} - set(card.names())
    assert not missing, f"The {name} lacks {missing}."

    modules = f"/usr/lib/modules/{config['kernel'].removeprefix('vmlinuz-')}"
    built_in = card.ask_root(f"cat {modules}/modules.builtin")
    early = built_in + output("cpio", "--list", "--quiet", stdin=card.read(config["initramfs"])).decode()
    for driver in EARLY_DRIVERS + board.early_drivers:
        assert f"/{driver}.ko" in early, f"The {name} needs {driver} in the initramfs."
    installed = built_in + card.ask_root(f"cat {modules}/modules.dep")
    for driver in DRIVERS + board.drivers:
        assert f"/{driver}.ko" in installed, f"The {name} lacks the driver {driver}."

    with tempfile.TemporaryDirectory() as folder:
        firmware = card.copy_from_root("/usr/lib/firmware", Path(folder))
        for tree, chip in board.trees.items():
            kind = output("fdtget", "-", "/", "compatible", stdin=card.read(tree)).decode().split()[0]
            for ending in ("bin", "clm_blob", f"{kind}.txt"):
                file = f"brcm/brcmfmac{chip}-sdio.{ending}"
                assert (firmware / file).is_file(), f"The {name}'s Wi-Fi lacks {file}."


def check_pi_5_overlay(card: Card) -> None:
    def source(tree: bytes) -> bytes:
        return output("dtc", "--quiet", "--sort", "--in-format=dtb", "--out-format=dts", stdin=tree)

    with tempfile.NamedTemporaryFile() as overlay:
        Path(overlay.name).write_bytes(card.read(PI_5_D0_OVERLAY))
        applied = output("fdtoverlay", "--input=-", "--output=-", overlay.name, stdin=card.read(PI_5_TREE))
    assert source(applied) == source(card.read(PI_5_D0_TREE)), "A Pi 5 with the D0 chip would get a wrong device tree."
    assert re.search(r"Mode: +0755", card.ask_root("stat /etc/kernel/postinst.d/z60-pi5-overlay"))


def check_nothing_shared(card: Card) -> None:
    assert "Size: 0" in card.ask_root("stat /etc/machine-id")
    ssh_files = card.ask_root("ls /etc/ssh")
    assert "sshd_config" in ssh_files and "ssh_host" not in ssh_files
    assert "random-seed" not in card.ask_root("ls /var/lib/systemd")
    accounts = [line.split(":") for line in card.ask_root("cat /etc/shadow").splitlines()]
    assert accounts and all(re.fullmatch(r"[!*]+", password) for _, password, *_ in accounts)


def check_no_build_tools(packages: str) -> None:
    assert "python tetraloc " in packages
    assert not re.findall(r"^\w+ (tensorflow\S*|keras|gcc|gcc-\d+|clang\S*|cpp) ", packages, re.MULTILINE)
