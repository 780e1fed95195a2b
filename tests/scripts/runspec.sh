#!/bin/sh
# A mock of SPEC's runspec. It adds a line to `calls`: $DYNAMORIO_OPTIONS and its arguments,
# separated by `|`. Its result is a copy of the file that a line of `answers` gives for that call.
set -eu

call=${DYNAMORIO_OPTIONS-unset}
for argument; do call="$call|$argument"; done
printf '%s\n' "$call" >>calls

while IFS='	' read -r answer known; do
  [ "$known" = "$call" ] || continue
  mkdir -p result
  result=$PWD/result/CINT2006.$(($(wc -l <calls))).test
  cp "$answer" "$result.csv"
  echo "Producing Reports"
  echo "        format: raw -> $result.rsf"
  echo "        format: CSV -> $result.csv"
  exit 0
done <answers

echo "no answer to $call" >&2
exit 1
