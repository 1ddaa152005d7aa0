#!/bin/sh
# Runs a worker, and hides its death by a signal from a launcher that would end
# the other workers for it. Any other failure is passed on.
#
#   torchrun --nproc-per-node 4 --no-python examples/deploy/outlive.sh ./elastic
: "${1:?name the program to run, and its arguments}"
# A launcher sends SIGTERM to the worker too. This waits while it leaves or saves.
trap : TERM
"$@"
status=$?
# The shell reports a signal as 128 plus its number, and the last is 64.
[ "$status" -gt 128 ] && [ "$status" -le 192 ] || exit "$status"
echo "outlive.sh: $1 died of signal $((status - 128))" >&2
