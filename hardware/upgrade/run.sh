#!/bin/sh
# run.sh PYTHON FOLDER COMMIT: installs COMMIT with its own installer, and upgrades it to this checkout. Needs root.
# All of it happens in namespaces of its own, so this machine's system stays as it is. Run from the checkout's root.
set -eu
python=$1 work=$(realpath -m "$2") commit=$3 here=$(cd "$(dirname "$0")" && pwd)

if [ $$ != 1 ]; then
    rm -rf "$work/old" "$work/layers"
    mkdir -p "$work/old" "$work/layers"
    git archive "$commit" | tar --extract --directory "$work/old"
    /usr/bin/python3 -m venv "$work/tools"
    "$work/tools/bin/pip" wheel --quiet --wheel-dir "$work/wheels" '.[alsa]' hatchling # the namespace has no network
    exec unshare --mount --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi

mount -t tmpfs -o mode=755 layers "$work/layers"
for folder in /etc /usr/local /var /opt /boot; do
    mkdir -p "$work/layers$folder/upper" "$work/layers$folder/work"
    mount -t overlay -o "lowerdir=$folder,upperdir=$work/layers$folder/upper,workdir=$work/layers$folder/work" layer $folder
done
mount -t tmpfs -o mode=755 run /run
rm -rf /opt/tetraloc /var/lib/tetraloc /boot/firmware
mkdir -p /run/systemd/system /run/programs /boot/firmware
ip link set lo up
install "$here/systemctl.py" /run/programs/systemctl
printf '#!/bin/sh\necho install ok installed\n' | install /dev/stdin /run/programs/dpkg-query # so apt is never needed

PATH=/run/programs:/usr/sbin:/usr/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=$work/wheels PYTHONPATH=tests \
    exec "$python" "$here/upgrade.py" "$work/old"
