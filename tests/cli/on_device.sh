#!/bin/bash
# Usage: on_device.sh PROGRAM DEVICE MEMORY_LIMIT
# Shows without Python that slices, and a kill with --resume, give an unbroken run's table and spikes
# on a device. The limit must be too low for the whole batch, which takes about 30 MiB.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
run=("$1" run "$(dirname "$0")/network.json" --device "$2" --duration 400
    --set /batch/2/count=10000 --set readouts=null --set /measure/together=null
    --set /record/v=null --set /record/raster=null --set some.to=null)

"${run[@]}" -o "$folder/whole" --csv "$folder/whole.csv" | tail -n 5
"${run[@]}" -o "$folder/sliced" --csv "$folder/sliced.csv" --memory-limit "$3" | grep ' slices'
killed=("${run[@]}" -o "$folder/killed" --csv "$folder/killed.csv" --resume)
"${killed[@]}" --checkpoint-every 1e-9 &
deadline=$((SECONDS + 240))
until [ -e "$folder/killed/.neurobatch/checkpoint" ] || ((SECONDS > deadline)); do
    kill -0 $!
    sleep 0.05
done
sleep 1
kill -KILL $!
wait
"${killed[@]}" 2>&1 | grep resuming
for name in sliced killed; do
    cmp "$folder/whole.csv" "$folder/$name.csv"
    diff -r "$folder/whole/few" "$folder/$name/few"
    diff -r "$folder/whole/some" "$folder/$name/some"
done
echo "the same bits"
