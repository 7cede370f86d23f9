#!/bin/sh
# The start of the `python` that test pods run; each test appends its own script.

# Prints the value of the option $1, written as two words, among the remaining arguments.
option() {
  wanted=$1
  while [ $# -gt 1 ]; do
    shift
    if [ "$1" = "$wanted" ]; then printf '%s\n' "$2"; fi
  done
}

# Waits until the test releases it.
hold() {
  touch "/shared/holding.$(hostname)"
  until [ -e /shared/released ]; do sleep 0.2; done
}

# Waits for every rank of this job, as a collective operation does.
barrier() {
  mkdir -p "/shared/$MASTER_ADDR/$RANK"
  until [ "$(find "/shared/$MASTER_ADDR" -mindepth 1 | wc -l)" -ge "$WORLD_SIZE" ]; do sleep 0.5; done
}

trap 'exit 143' TERM
printf 'argument: %s\n' "$@"
