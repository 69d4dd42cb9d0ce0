#!/bin/bash
# Keeps a machine busy for some seconds: an interpreter, and beside it many short programs.
here=$(dirname "$0")

python3.11-dbg "$here/interpreter_work.py" "$1" &
while [ $SECONDS -lt "$1" ]; do
	cc -O2 -o /dev/null "$here/many.c"
	tar -C /usr/include -c linux | gzip --fast | md5sum
	ls -lR /usr/share/doc /sys/devices/system/cpu
done >/dev/null 2>&1
wait
