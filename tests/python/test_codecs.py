"""The extension's encodings of keys, values and records."""

import collections
import datetime
import json

import pytest
from millrace import _native
from random_values import ORDERED, a_float, a_str, a_value, an_int, spelt

ENCODERS = [_native.put_key, _native.put_value, _native.put_record]


@pytest.mark.parametrize("make", ORDERED)
def test_keys_sort_and_are_equal_as_in_python(rng, make):
    keys = [make(rng) for _ in range(3000)]
    assert spelt(sorted(keys, key=_native.put_key)) == spelt(sorted(keys))
    assert len(set(map(_native.put_key, keys))) == len(set(keys))
    assert [_native.load_key(_native.put_key(key)) for key in keys] == keys


def test_equal_dicts_are_one_key():
    key = _native.put_key({"a": [1], 2: None})
    assert key == _native.put_key({2.0: None, "a": [True]})
    assert _native.load_key(key) == {"a": [1], 2: None}


def test_values_and_records_come_back_as_they_went(rng):
    values = [a_value(rng) for _ in range(3000)]
    assert spelt(_native.load_value(_native.put_value(each)) for each in values) == spelt(values)
    lines = [_native.put_record(value) for value in values]
    assert all(isinstance(json.loads(line), dict) for line in lines)
    assert spelt(_native.load_records(b"\n".join(lines))) == spelt(values)


def test_an_int_may_have_more_digits_than_python_prints():
    number = -(7**20000)
    assert _native.load_records(_native.put_record(number)) == [number]
    assert _native.load_value(_native.put_value(number)) == number
    assert _native.load_key(_native.put_key(number)) == number


def test_the_stored_encodings_stay_the_same():
    value = (-257, 1.5, "a\0", b"\xff", [None, True], {1: ()})
    key = "32 1efefe 2101febff8000000000000 306100ff00 31ff00 3301210100 342101320000 00"
    assert _native.put_key(value) == bytes.fromhex(key)
    packed = "0b06 058002 08000000000000f83f 09026100 0a01ff 0c020103 0d01810b00"
    assert _native.put_value(value) == bytes.fromhex(packed)
    assert _native.put_record(value).decode() == (
        '{ \t"1":-257,"2":1.5,"3":"a\\u0000","4":"\\udfffb\xff","5":[null,true],'
        '"6":{"\\udfffk1":["\\udffft"]}}'
    )


def outcome(parse, text):
    try:
        return ascii(parse(text))
    except ValueError:
        return "refused"


def test_json_is_read_as_json_loads_reads_it(rng):
    for _ in range(3000):
        value = {a_str(rng): [an_int(rng), a_float(rng), {"k": a_str(rng)}, None, True, [], {}]}
        text = json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))
        data = bytearray(text.encode(errors="surrogatepass"))
        if rng.random() < 0.7:
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(3)] = rng.choice(
                [b"", *b'0 - . e " \\ , ] \xff \1'.split()]
            )
        assert outcome(_native.load_json, bytes(data)) == outcome(
            lambda data: json.loads(data.decode(errors="surrogatepass")), data
        ), data


@pytest.mark.parametrize("load", [_native.load_key, _native.load_value, _native.load_records])
def test_damaged_bytes_never_crash(rng, load):
    refused = 0
    for _ in range(2000):
        data = bytearray(rng.choice(ENCODERS)(a_value(rng)))
        data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            load(bytes(data[: rng.randint(1, len(data))]))
        except (ValueError, TypeError):
            refused += 1
    assert refused > 0


@pytest.mark.parametrize("encode", ENCODERS)
@pytest.mark.parametrize(
    ("value", "says"),
    [
        ({1}, r"type set; use sorted\(x\)"),
        (datetime.date(2024, 2, 29), r"type datetime.date; use x.isoformat\(\)"),
        (collections.Counter(), r"type collections.Counter; use dict\(x\)"),
        (type("float32", (), {"__module__": "numpy"})(), r"type numpy.float32; use x.item\(\)"),
        (object(), "type object; convert it"),
    ],
)
def test_another_type_is_named_with_what_to_do(encode, value, says):
    with pytest.raises(TypeError, match=says):
        encode({"a": [value]})


@pytest.mark.parametrize("encode", ENCODERS)
def test_nesting_has_a_limit(encode):
    deepest = []
    for _ in range(199):
        deepest = [deepest]
    cycle = {}
    cycle["self"] = cycle
    assert encode(deepest)
    for value in ([deepest], cycle):
        with pytest.raises(ValueError, match="holds itself, or passes the limit of 200 levels"):
            encode(value)
