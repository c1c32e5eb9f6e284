#!/bin/bash
# Usage: on_device.sh PROGRAM DEVICE MEMORY_LIMIT
# Shows without Python that slices, and kills with --resume, give an unbroken run's table and spikes
# on a device. The limit must be too low for the whole batch, which takes about 30 MiB.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
run=("$1" run "$(dirname "$0")/network.json" --device "$2" --duration 1000
    --set /batch/2/count=10000 --set readouts=null --set /measure/together=null
    --set /record/v=null --set /record/raster=null --set some.to=null)

"${run[@]}" -o "$folder/whole" --csv "$folder/whole.csv" | tail -n 5
"${run[@]}" -o "$folder/sliced" --csv "$folder/sliced.csv" --memory-limit "$3" | grep ' slices'
tenths=3
until timeout -s KILL "${tenths}e-1" "${run[@]}" -o "$folder/killed" --csv "$folder/killed.csv" \
    --resume --checkpoint-every 0.01 >/dev/null; do
    ((++tenths < 100))
done
for name in sliced killed; do
    cmp "$folder/whole.csv" "$folder/$name.csv"
    diff -r "$folder/whole/few" "$folder/$name/few"
    diff -r "$folder/whole/some" "$folder/$name/some"
done
echo "the same bits"
