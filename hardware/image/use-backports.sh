#!/bin/sh
# use-backports.sh ROOT: takes the kernel and the Wi-Fi firmware from Debian's backports, now and at every upgrade.
# Debian 13's own kernel lacks the Pi 5's drivers, and its firmware package the Wi-Fi file of the later Pi 5 chip.
set -eu
sed -n 's/ trixie / trixie-backports /p' "$1/etc/apt/sources.list" >"$1/etc/apt/sources.list.d/backports.list"
cat >"$1/etc/apt/preferences.d/backports" <<PINS
Package: linux-base* linux-binary-* linux-headers-* linux-image-* linux-modules-* firmware-brcm80211
Pin: release n=trixie-backports
Pin-Priority: 500
PINS
