#!/bin/sh
# Installs or upgrades tetraloc as a service on Raspberry Pi OS or Debian, from this checkout. Settings are kept.
#   sudo hardware/install.sh [--remove]
# The new version is built and tried beside the old one, which comes back if the new one does not stay up.
set -eu
umask 022
here=$(cd "$(dirname "$0")" && pwd) checkout=$(dirname "$here")
root=${TETRALOC_TEST_ROOT:-}
venv=$root/opt/tetraloc state=$root/var/lib/tetraloc log=$root/var/log/tetraloc-install.log
new=$venv.new old=$venv.old
units='tetraloc-boot.service tetraloc-broker.service tetraloc.service' # in the order that they start
needed_mb=600 # a second environment, and pip's own files
stays_up_s=8  # long enough to hear the first audio, and under the unit's RestartSec

fail() {
    echo "$1" >&2
    exit 1
}

system_files() { (cd "$here/system" && find . -type f -not -name '*.pyc' | cut -c2-); }

need() {
    "$here/need-packages.sh" "$@" >>"$log" 2>&1 ||
        fail "apt could not install $*. Check the network, and see $log. tetraloc was not changed."
}

# Changes nothing. LiteRT has wheels for 64-bit systems, and its predecessor for 32-bit ARM with Python 3.11.
check_system() {
    command -v apt-get >/dev/null ||
        fail 'The installer needs Raspberry Pi OS or Debian. Elsewhere, use pip and "tetraloc run".'
    python_minor=$(python3 -c 'import sys; print(sys.version_info.minor)' 2>/dev/null) || python_minor=0
    [ "$python_minor" -ge 11 ] || fail 'tetraloc needs Python 3.11 or newer. Use Raspberry Pi OS Bookworm or later.'
    system=$(dpkg --print-architecture) kernel=$(uname -m)
    case $system/$kernel/$python_minor in
    arm64/aarch64/* | amd64/x86_64/* | armhf/armv7l/11) ;;
    armhf/aarch64/11)
        fail 'LiteRT has no package for a 32-bit system on a 64-bit kernel. Use the 64-bit Raspberry Pi OS, or on a Pi 3 or 4 add arm_64bit=0 to /boot/firmware/config.txt and restart.'
        ;;
    armhf/armv7l/* | armhf/aarch64/*)
        fail "LiteRT has no 32-bit package for Python 3.$python_minor. Use the 64-bit Raspberry Pi OS, or the tetraloc image."
        ;;
    *) fail "LiteRT has no package for $system on $kernel. Use a Pi 3, 4 or 5 with a 64-bit system." ;;
    esac
    free_mb=$(df --output=avail --block-size=1M "$root/opt" | tail -n 1)
    [ "$free_mb" -ge $needed_mb ] || fail "The installer needs $needed_mb MB free in /opt. Free $((needed_mb - free_mb)) MB more."
}

install_packages() {
    need python3-venv alsa-utils
    [ "$system" != armhf ] || need libopenblas0 libsndfile1 # 32-bit wheels do not carry their own
    if [ ! -x "$root/usr/sbin/mosquitto" ]; then
        need mosquitto
        systemctl --quiet disable --now mosquitto.service # tetraloc-broker.service runs it, when asked to
    fi
}

build_new() {
    rm -rf "$new"
    [ ! -d "$venv" ] || cp -a "$venv" "$new" # so the image's pyalsaaudio needs no compiler
    python3 -m venv "$new" >>"$log" 2>&1 || fail "Python could not make $new. See $log. tetraloc was not changed."
    "$new/bin/python" -c 'import alsaaudio' 2>/dev/null || need gcc libc6-dev python3-dev libasound2-dev
    "$new/bin/python" -m pip install --disable-pip-version-check "${checkout}[alsa]" >>"$log" 2>&1 ||
        fail "pip could not install tetraloc. Check the network, and see $log. tetraloc was not changed."
    demo=$checkout/edge/tetraloc/demo
    "$new/bin/python" -P -m tetraloc locate --config "$demo/demo.toml" "$demo/demo.flac" >>"$log" 2>&1 ||
        fail "The new version does not run on this system. See $log. tetraloc was not changed."
    grep -lIr "$new" "$new/bin" "$new/pyvenv.cfg" | xargs -r sed -i "s|$new|$venv|g"
}

# shellcheck disable=SC2086 # a list of words
start() { systemctl daemon-reload && systemctl restart $units; } >>"$log" 2>&1

# $old is whole as soon as it exists, so it also serves the run after a power cut.
keep_old() {
    rm -rf "$old.draft"
    mkdir -m 700 "$old.draft"
    system_files | while read -r file; do
        [ ! -e "$root$file" ] || install -D -m 644 "$root$file" "$old.draft/system$file"
    done
    [ ! -d "$state" ] || cp -a "$state" "$old.draft/state"
    if systemctl --quiet is-active tetraloc.service; then touch "$old.draft/was-running"; fi
    sync
    mv "$old.draft" "$old"
    systemctl stop tetraloc.service >>"$log" 2>&1 || true # an installation that was cut short has no unit
    mv "$venv" "$old/venv"
}

discard_old() {
    sync
    [ ! -d "$old" ] || mv "$old" "$old.draft"
    rm -rf "$old.draft"
}

bring_old_back() {
    systemctl stop tetraloc.service >>"$log" 2>&1 || true
    if [ -d "$old/venv" ]; then
        rm -rf "$venv"
        mv "$old/venv" "$venv"
    fi
    system_files | while read -r file; do
        rm -f "$root$file"
        [ ! -e "$old/system$file" ] || install -D -m 644 "$old/system$file" "$root$file"
    done
    # The settings go back only if they must: the new version may have taken a password off the boot partition.
    if [ ! -e "$old/was-running" ]; then
        systemctl daemon-reload
    elif ! start && [ -d "$old/state" ]; then
        cp -a "$old/state/." "$state"
        start || echo 'The old version did not start either. "journalctl -u tetraloc" says why.' >&2
    fi
    discard_old
}

# At any end: a failure, Ctrl-C, or a lost SSH connection.
clean_up() {
    trap '' HUP INT TERM PIPE
    [ ! -d "$old" ] || bring_old_back
    rm -rf "$new"
}

switch_to_new() {
    [ ! -d "$venv" ] || keep_old
    mv "$new" "$venv"
    ln -sf "$venv/bin/tetraloc" "$root/usr/local/bin/tetraloc"
    system_files | while read -r file; do
        install -D -m 644 "$here/system$file" "$root$file"
    done
    systemd-sysusers tetraloc.conf >>"$log" 2>&1
    systemctl --quiet enable tetraloc.service
    if ! { start && sleep $stays_up_s && systemctl --quiet is-active tetraloc.service; }; then
        [ -d "$old" ] || fail 'tetraloc is installed but did not start. "journalctl -u tetraloc" says why.'
        fail 'The new version did not start, so the old one is put back. "journalctl -u tetraloc" says why.'
    fi
    discard_old
}

install_service() {
    check_system
    : >"$log"
    trap clean_up EXIT
    trap 'exit 1' HUP INT TERM PIPE
    [ ! -d "$old" ] || bring_old_back
    echo 'Installing tetraloc, which takes some minutes...'
    install_packages
    build_new
    switch_to_new
    echo "tetraloc is running. Its settings are in $state/tetraloc.toml."
    cat "$root/boot/firmware/tetraloc-problem.txt" 2>/dev/null || true
}

remove_service() {
    # shellcheck disable=SC2086
    systemctl disable --now $units || true # already removed
    system_files | while read -r file; do rm -f "$root$file"; done
    rm -rf "$venv" "$new" "$old" "$old.draft" "$log" "$root/usr/local/lib/tetraloc" "$root/usr/local/bin/tetraloc" \
        "$root/boot/firmware/tetraloc-problem.txt"
    systemctl daemon-reload
    echo "tetraloc is removed. Its settings and passwords are still in $state."
}

case "$*" in
'') action=install_service ;;
--remove) action=remove_service ;;
*) fail "Usage: sudo $0 [--remove]" ;;
esac
[ "$(id -u)" = 0 ] || fail "This changes the system, so run it as root: sudo $0 $*"
[ -d "$root/run/systemd/system" ] ||
    fail 'The service needs systemd, which is not running here. "tetraloc run" works without.'
exec 9<"$root/opt"
flock --nonblock 9 || fail 'The installer is running already. Wait for it to end.'
$action
