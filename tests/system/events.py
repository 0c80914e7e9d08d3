"""A strict reader of TensorBoard's event files, which needs no package."""

import struct


def checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(data):
    length = next(i for i, byte in enumerate(data) if byte < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[:length])), data[length:]


def fields(data):
    """A protocol buffer as {number: value}."""
    found = {}
    while data:
        key, data = varint(data)
        if key % 8 == 0:
            found[key // 8], data = varint(data)
            continue
        size, data = varint(data) if key % 8 == 2 else ({1: 8, 5: 4}[key % 8], data)
        found[key // 8], data = data[:size], data[size:]
    return found


def records(data):
    while data:
        (size,) = struct.unpack("<Q", data[:8])
        record = data[12 : 12 + size]
        assert (data[8:12], data[12 + size : 16 + size]) == (checksum(data[:8]), checksum(record))
        yield fields(record)
        data = data[16 + size :]


def scalars(folder):
    """A run's scalars as {tag: {step: value}}. Each must be there once, and in order."""
    (path,) = (folder / "tensorboard").iterdir()
    first, *events = records(path.read_bytes())
    assert first[3] == b"brain.Event:2"
    found = {}
    for event in events:
        value = fields(fields(event[5])[1])
        series = found.setdefault(value[1].decode(), {})
        assert event[2] > max(series, default=-1)
        (series[event[2]],) = struct.unpack("<f", value[2])
    return found
