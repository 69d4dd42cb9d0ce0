"""Spends its time in inner(), called by middle(), called by outer(), like its neighbours."""

import time


def inner(value):
    for i in range(10_000):
        value = (value * 31 + i) & 0xFFFF
    return value


def middle(value):
    return inner(value) + 1


def outer():
    value = 1
    while time.process_time() < 0.5:
        value = middle(value)


outer()
