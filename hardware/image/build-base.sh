#!/bin/sh
# build-base.sh OUT.tar: Debian with the packages in packages.txt, configured in an emulator. The slow stage.
set -eu
out=$1 here=$(dirname "$0")
. "$here/debian.sh"
work=$(mktemp -d "$out.XXXXXX")
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2016 # mmdebstrap expands $1
unpack_debian "$work/root" --include='?essential' --include="$(grep -v '^#' "$here/packages.txt" | xargs)" \
    --setup-hook="$here/use-backports.sh \"\$1\"" \
    --extract-hook='mkdir "$1/debs" && cp "$1"/var/cache/apt/archives/*.deb "$1/debs"'
install "$here/configure-packages.sh" "$work/root/init"
(cd "$work/root" && find . | cpio --create --format=newc --owner=0:0 --quiet) >"$work/root.cpio"

truncate --size=2G "$work/disk"
qemu-system-aarch64 -machine virt -cpu cortex-a53 -smp 2 -m 4G -nic none -no-reboot -nographic -monitor none \
    -kernel "$work"/root/usr/lib/modules/*/vmlinuz -initrd "$work/root.cpio" \
    -append 'console=ttyAMA0 quiet panic=-1' \
    -drive file="$work/disk",format=raw,if=virtio </dev/null | tee "$work/log"
grep -q '^All packages are configured' "$work/log"
mv "$work/disk" "$out"
