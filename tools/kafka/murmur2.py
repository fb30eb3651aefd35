"""Kafka's Java partitioner, written independently of lakekey's so that each checks the other."""

import functools

_M = 0x5BD1E995
_MASK = 0xFFFFFFFF


@functools.cache
def partition(text: str, partitions: int) -> int:
    data = text.encode()
    value = 0x9747B28C ^ len(data)
    for start in range(0, len(data), 4):
        word = int.from_bytes(data[start : start + 4], "little")
        if start + 4 <= len(data):
            word = word * _M & _MASK
            value = (value * _M ^ (word ^ word >> 24) * _M) & _MASK
        else:
            value = (value ^ word) * _M & _MASK
    value = (value ^ value >> 13) * _M & _MASK
    return ((value ^ value >> 15) & 0x7FFFFFFF) % partitions
