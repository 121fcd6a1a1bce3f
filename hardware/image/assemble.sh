#!/bin/sh
# fakeroot assemble.sh BUILD: joins the cached stages, tetraloc and our files into BUILD/tetraloc.img.
# Run from the checkout's root.
set -eu
umask 022
build=$1 here=$(dirname "$0")
work=$(mktemp -d "$build/assemble.XXXXXX")
trap 'rm -rf "$work"' EXIT
root=$work/root venv=$work/root/opt/tetraloc
packages=$venv/lib/python3.13/site-packages
boot_start_mib=4 boot_mib=508 # room for three kernels, which an upgrade can leave side by side
spare_mib=200                 # the file system's own tables and the first boot; then it grows to fill the card

mkdir "$root"
tar --extract --numeric-owner --file "$build/base.tar" --directory "$root"

# The virtual environment that hardware/install.sh would make, so that it can upgrade this one.
"$build/tools/bin/uv" pip install --quiet --python "$build/tools/bin/python" --no-deps --link-mode copy \
    --reinstall --target "$work/tetraloc" .
"$here/compile-python.sh" "$build/tools" "$work/tetraloc/tetraloc"
rm -f "$work"/tetraloc/*.dist-info/direct_url.json "$work"/tetraloc/*.dist-info/uv_*.json
mkdir -p "$packages" "$venv/bin"
cp -R "$build"/libraries/* "$work/tetraloc/tetraloc" "$work"/tetraloc/*.dist-info "$packages"
printf 'home = /usr/bin\ninclude-system-site-packages = false\n' >"$venv/pyvenv.cfg"
ln -s /usr/bin/python3 "$venv/bin/python"
printf '#!/opt/tetraloc/bin/python\nfrom tetraloc.cli import main\n\nmain()\n' >"$venv/bin/tetraloc"
chmod +x "$venv/bin/tetraloc"
ln -s /opt/tetraloc/bin/tetraloc "$root/usr/local/bin"

for files in "$here/../system" "$here/files"; do
    (cd "$files" && find . -type f -not -name '*.pyc') | while read -r file; do
        install -D -m 644 "$files/$file" "$root/$file"
    done
done
chmod +x "$root/etc/kernel/postinst.d/z60-pi5-overlay"
python3 "$root/usr/local/lib/pi5_overlay.py" "$root/boot/firmware"
wants=$root/etc/systemd/system/multi-user.target.wants
ln -s /usr/local/lib/systemd/system/tetraloc.service "$wants"
ln -sf /usr/lib/systemd/system/systemd-networkd.service "$wants"
rm "$wants/mosquitto.service"
ln -s /dev/null "$root/etc/systemd/system/systemd-networkd-wait-online.service" # a node may have no network
touch "$root/usr/lib/clock-epoch" # a Pi has no clock, and starts from this date

{
    dpkg-query --admindir="$root/var/lib/dpkg" --show --showformat='debian ${Package} ${Version}\n'
    basename -a "$packages"/*.dist-info | sed -E 's/(.*)-(.*)\.dist-info/python \1 \2/'
} >"$work/packages.txt"

mkfs.vfat -C -F 32 -n BOOTFS "$work/boot" $((boot_mib * 1024)) >/dev/null
mcopy -s -i "$work/boot" "$root"/boot/firmware/* ::
rm -r "$root"/boot/firmware/*

root_start_mib=$((boot_start_mib + boot_mib))
root_mib=$(($(du -sm "$root" | cut -f1) + spare_mib))
truncate --size=$((root_start_mib + root_mib))M "$work/image"
printf '%sMiB,%sMiB,c,*\n%sMiB,,83\n' $boot_start_mib $boot_mib $root_start_mib | sfdisk --quiet "$work/image"
dd if="$work/boot" of="$work/image" bs=1M seek=$boot_start_mib conv=notrunc,sparse status=none
mke2fs -q -t ext4 -L tetraloc -d "$root" -E offset=$((root_start_mib << 20)),nodiscard "$work/image" ${root_mib}M

mv "$work/packages.txt" "$build/tetraloc.packages.txt"
mv "$work/image" "$build/tetraloc.img"
