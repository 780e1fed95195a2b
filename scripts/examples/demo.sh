#!/bin/sh
# Demonstrates moonstat on the sample files in this folder. Usage: demo.sh PROGRAM
set -eu
program=$(realpath "$1")
cd "$(dirname "$0")"

moonstat() { "$program" "$@"; }

show() {
  printf '\n# %s\n$ %s\n' "$1" "$2"
  eval "$2"
}

show "What perf stat printed for the first of five runs of gzip" \
  "moonstat read perf/gzip-1.txt --where 'run == 1'"
show "Two levels of gzip, one recorded as text and one as CSV" \
  "moonstat summary perf/gzip-1.txt perf/gzip-9.csv --metric task-clock,page-faults"
show "Did it get slower? Two runs of Google Benchmark" \
  "moonstat compare gbench/before.json gbench/after.json --metric time"
show "The NVTX ranges of an nsys trace" \
  "moonstat nvtx nsys/*.csv"
show "The same trace, through a script" \
  "moonstat slowest.lua nsys/*.csv"

printf '\nThe program is %s; try it with --help.\n' "$1"
