#!/bin/sh
# Trains and quantizes every system of the paper, and rebuilds its tables. Run it again to resume.
#
#   scripts/paper.sh RUNS SPEECH [OPTIONS OF FIT]
set -eu
runs=$1 speech=$2
shift 2
for network in proposed without-se without-rc baseline vera-diaz; do
    tetraloc-train fit "$runs/$network" --network "$network" --speech "$speech" "$@"
    tetraloc-quantize "$runs/$network" --out "$runs/$network/model.tflite" --speech "$speech"
done
tetraloc-train tables "$runs" --speech "$speech" --out "$runs/paper-results.md"
