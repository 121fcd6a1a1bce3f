#!/bin/sh
# arm-python.sh IMAGE: writes build/arm/python, which is the Pi image's Python with its libraries on an emulated
# Cortex-A53. IMAGE is the folder of the image's stages.
set -eu
image=$(realpath "$1")
root=$image/tools/arm64 work=$PWD/build/arm
mkdir -p "$work" "$root/proc"
"$image/tools/bin/uv" pip install --quiet --python "$image/tools/bin/python" --python-version 3.13 \
    --python-platform aarch64-manylinux_2_39 --only-binary :all: --target "$work/libraries" \
    pytest hypothesis jsonschema amqtt

# The wheels need the C++ library. The cross compiler has one.
cp "$(realpath /usr/aarch64-linux-gnu/lib/libstdc++.so.6)" "$root/usr/lib/aarch64-linux-gnu/libstdc++.so.6"

# LiteRT chooses its kernels by this file, and qemu would show it the host's.
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n' "$core"
    printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd03\nCPU revision\t: 4\n\n'
done >"$root/proc/cpuinfo"

# It names itself as Python's executable, so the processes that the tests start are emulated too.
cat >"$work/python" <<END
#!/bin/sh
export PYTHONHOME="$root/usr" PYTHONPATH="$PWD/edge:$image/libraries:$work/libraries" PYTHONPYCACHEPREFIX="$work/cache"
exec qemu-aarch64 -cpu cortex-a53 -L "$root" -0 "$work/python" "$root/usr/bin/python3.13" "\$@"
END
chmod +x "$work/python"
