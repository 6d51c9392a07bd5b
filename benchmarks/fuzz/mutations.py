"""Seeded damage to a sound file."""

import re
from contextlib import suppress
from random import Random
from typing import Any

import onnx

_NUMBERS = [0, 1, -1, 2, 3, 255, 1001, 2**31 - 1, -(2**31), 2**53, 2**63 - 1]
_MARKS = [bytes([byte]) for byte in b"\0\xff\n\r\t \"'\\/[]{}():,#-=.!?|"]
_TOKENS = [*_MARKS, b"&a ", b"*a", b"null", b"9" * 5000, b"\\ud800", b"\\0", b"../", "é²٣".encode()]


def mutate_bytes(seed: bytes, random: Random) -> bytes:
    data = bytearray(seed)
    for _ in range(random.choice([1, 1, 2, 4])):
        # Half of the changes go to the start, where binary formats keep their structure.
        at = random.randrange(min(len(data), random.choice([1024, len(data)])) + 1)
        end = at + random.choice([1, 2, 4, 16, 200])
        number = random.choice(_NUMBERS)
        match random.randrange(12):
            case 0 | 1:
                data[at : at + 1] = random.randbytes(1)
            case 2:
                data[at : at + 4] = (number % 2**32).to_bytes(4, "little")
            case 3 | 4:
                data[at:] = re.sub(rb"-?\d+", b"%d" % number, data[at:], count=1)
            case 5 | 6:
                data[at : random.choice([at, end])] = random.choice(_TOKENS)
            case 7 | 8:
                del data[at : end if random.random() < 0.8 else None]
            case 9 | 10:
                data[at:at] = seed[random.randrange(len(seed)) :][: end - at]
            case _:  # Long runs of any fragment bring out whatever takes quadratic time.
                tokens = b"".join(random.choices(_MARKS, k=random.choice([1, 2])))
                run = random.choice([data[at : at + random.randint(1, 24)], tokens]) or b" "
                data[at:at] = run * (random.choice([100, 1000, 100_000]) // len(run))
    return bytes(data)


def mutate_graph(seed: bytes, random: Random) -> bytes:
    """Keep the protobuf valid and damage what it says, which changed bytes seldom do."""
    model = onnx.ModelProto.FromString(seed)
    names = ["", "LSTM", "Constant", "Identity", "state_ins", "recurrent_in", "obs_0:0"]
    names += [name for node in model.graph.node for name in (node.op_type, *node.output)]
    for _ in range(random.choice([1, 2, 8])):
        with suppress(ValueError):  # The number does not fit that field.
            _mutate_message(model.graph, names, random)
    return model.SerializeToString()


def _mutate_message(message: Any, names: list[str], random: Random) -> None:
    present = [field for field, _ in message.ListFields()]
    field = random.choice(
        present if present and random.random() < 0.9 else message.DESCRIPTOR.fields
    )
    value = getattr(message, field.name)
    is_list = hasattr(value, "append")
    if random.random() < 0.05:
        message.ClearField(field.name)
    elif field.message_type:
        inner = (random.choice(value) if value else value.add()) if is_list else value
        _mutate_message(inner, names, random)
    else:
        texts = {field.TYPE_STRING: random.choice(names), field.TYPE_BYTES: random.randbytes(4)}
        new = texts.get(field.type, random.choice(_NUMBERS))
        if is_list and value:
            value[random.randrange(len(value))] = new
        elif is_list:
            value.append(new)
        else:
            setattr(message, field.name, new)
