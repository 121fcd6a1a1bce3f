#!/bin/sh
# test-arm.sh IMAGE [TEST...]: runs the edge tests on the Python of arm-python.sh, after checking that its answers match
# this machine's.
set -eu
root=$(realpath "$1")/tools/arm64 work=$PWD/build/arm
shift

PYTHONPATH=tests .venv/bin/python -c \
    'import sys, helpers.answers as a; a.check_same_answers([sys.argv[1], "-m", "tetraloc"])' "$work/python"
# Not those that need the room simulator, nor those of the running service: the emulator is slower than real time.
[ $# -gt 0 ] || set -- tests/locate/test_localizer.py tests/track/test_tracker.py tests/fuse/test_association.py \
    tests/audio tests/settings tests/mqtt/test_broker.py tests/cli/test_locate.py
CC="aarch64-linux-gnu-gcc -idirafter $root/usr/include -L/usr/aarch64-linux-gnu/lib -L$root/usr/lib/aarch64-linux-gnu" \
    "$work/python" -m pytest -p no:cacheprovider "$@"
