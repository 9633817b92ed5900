"""Random values of every type that a record may hold."""

import math
import struct

CHARACTERS = 'ab \0\x01\t\n\r"\\\x7f\xe9\xff\u2028\ud7ff\ud83d\ude00\udc80\udfff\ue000\U0001f600bt'
FLOATS = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 5e-324, -5e-324, 1e300, -1e300, 2.0**63, -(2.0**63)]


def an_int(rng):
    return rng.choice([1, -1]) * (
        2 ** rng.choice([0, 7, 8, 31, 53, 63, 64, 200]) + rng.randint(-2, 2)
    )


def a_float(rng):
    any_bits = struct.unpack("d", rng.randbytes(8))[0]
    usual = round(rng.uniform(-300, 300), rng.randrange(18))
    number = rng.choice([any_bits, usual, rng.choice([*FLOATS, math.inf, -math.inf])])
    return 1.5 if math.isnan(number) else number


def a_number(rng):
    return rng.choice([an_int, a_float, lambda rng: rng.choice([True, False, 0, 1])])(rng)


def a_str(rng):
    return "".join(rng.choices(CHARACTERS, k=rng.choice([0, 1, 2, 3, 40])))


def some_bytes(rng):
    return bytes(rng.choices(b'\0\x01\n\t"\\a\x80\xfe\xff', k=rng.randrange(4)))


def a_tuple(rng):
    """Python can compare any two of these."""
    whole = (a_str(rng)[:1], a_number(rng), (some_bytes(rng), a_number(rng))[: rng.randrange(3)])
    return whole[: rng.randrange(4)]


ORDERED = [a_number, a_str, some_bytes, a_tuple]


def a_value(rng, depth=3):
    if depth == 0 or rng.random() < 0.5:
        return rng.choice([None, math.nan, *(make(rng) for make in ORDERED)])
    items = [a_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if rng.random() < 0.6:
        return rng.choice([list, tuple])(items)
    return {rng.choice([None, *(make(rng) for make in ORDERED)]): item for item in items}


def spelt(values):
    """Unlike ==, this tells 1 from 1.0 and 0.0 from -0.0, and takes NaN for NaN."""
    return [ascii(value) for value in values]
