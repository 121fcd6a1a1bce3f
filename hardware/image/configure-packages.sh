#!/bin/sh
# The only process of an emulated ARM machine whose root, in memory, holds the unpacked packages and /debs.
# Runs their install scripts and writes the finished root to the machine's disk as a tar archive.
set -eu
export PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8
mount -t devtmpfs dev /dev
exec >/dev/console 2>&1
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t tmpfs run /run
ln -s /proc/self/fd /dev/fd

# What the install scripts take for granted.
mkdir -p /var/lib/dpkg /boot/firmware /etc/initramfs-tools/conf.d /later
touch /var/lib/dpkg/status
ln -s mawk /usr/bin/awk
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
# The hooks would otherwise describe this machine instead of the Pi. A CMA setting can stop a Pi 4 from booting.
printf 'FSTYPE=ext4\nRESUME=none\n' >/etc/initramfs-tools/conf.d/tetraloc
printf 'ROOTPART=LABEL=tetraloc\nCMA=0\nCONSOLES="ttyS1,115200 tty0"\n' >>/etc/default/raspi-firmware
# A Pi 5's USB and Ethernet are behind PCIe, which is built in and waits only seconds for its interrupt controller.
printf 'irq_bcm2712_mip\nrp1_pci\n' >>/etc/initramfs-tools/modules

install_debs() { dpkg --force-depends --force-confold --force-unsafe-io --install "$@"; }
# The kernel comes last, so that its initramfs, the slowest step, is made once.
mv /debs/linux-image-* /later
for first in base-passwd base-files dpkg libc6 perl-base mawk debconf; do
    install_debs /debs/"$first"_*
    rm /debs/"$first"_*
done
dpkg --force-depends --force-confold --force-unsafe-io --unpack /debs/*
dpkg --force-confold --configure --pending
install_debs /later/*
test -z "$(dpkg --audit)"

# Nothing that two cards must not share, and nothing of the machine that built them.
rm -rf /debs /later /init /usr/sbin/policy-rc.d /etc/ssh/ssh_host_* /var/lib/dbus/machine-id /var/lib/systemd/random-seed
find /etc /var/cache/debconf /var/lib/dpkg \( -name '*-old' -o -name '*.dpkg-dist' \) -delete
find /var/log -type f -delete
ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf

modprobe virtio_blk
tar --create --one-file-system --numeric-owner --blocking-factor=2048 --file=/dev/vda --directory=/ .
sync
echo 'All packages are configured.'
echo o >/proc/sysrq-trigger
sleep 60
