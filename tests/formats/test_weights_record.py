import base64
import struct
from random import Random

import numpy as np
import pytest
from blake3 import blake3
from pydantic import ValidationError

from inference_events.records import imprints
from inference_events.records.weights import Weights, kinships
from tests.formats.networks import graph, tensors
from tests.formats.test_weights import weights


def saved(values):
    return Weights.of_save(item.tobytes() for item in values.values())


def test_an_imprint_is_laid_out_as_described():
    data = np.arange(64, dtype="<f").tobytes()
    described = blake3(data).digest(8) + struct.pack("<If8f", 64, 0, *range(0, 64, 9))
    assert base64.b64decode(Weights.of_save([data]).tensors) == described


def test_ids_and_tensors_are_a_stored_format():
    kernel, mean = np.arange(12, dtype="f").reshape(2, 6) / 8, np.arange(6, dtype="f")
    values = {"w": kernel, "half": kernel.astype(np.float16), "mean": mean}
    records = [
        Weights.of_save([kernel.tobytes()]),
        weights(graph("o = Sub(x, mean)  y = Gemm<transB=1>(o, w)", values)),
        weights(graph("y = Gemm<transB=1>(x, half)", values)),
    ]
    exact = "bSQ6hP9oVAkMAAAAAAAAAAAAAAAAACA/AACgPwAAAAAAAAAAAAAAAAAAAAAAAAAA"
    assert [record.tensors for record in records] == [
        exact,
        exact + ".9kPIACD6sTgGAAAAAAAAAAAAAAAAAKBAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
        "eDfginRCNSIMAAAAAAggOgAAAAAAACA/AACgPwAAAAAAAAAAAAAAAAAAAAAAAAAA",
    ]
    assert [record.id for record in records] == [
        9151308706951042888,
        4861729450040647107,
        8356678096555264219,
    ]


@pytest.mark.parametrize(("size", "count"), [(1, 1), (2, 1), (5, 2), (28, 7), (29, 8), (10**9, 8)])
def test_a_sample_is_a_quarter_of_a_tensor_and_at_most_eight_values(size, count):
    assert len(imprints.sampled(size)) == count
    assert imprints.sampled(size)[-1] < size


@pytest.mark.parametrize(
    "text", ["A" * 63, "A" * 64 + "\n", "A" * 63 + "=", "é" * 64, "..", "1 2 3", "A" * 64 * 257]
)
def test_malformed_tensors_are_refused(text):
    with pytest.raises(ValidationError):
        Weights(id=1, kind="save", tensors=text)


def test_whatever_passes_validation_can_be_compared():
    random, records = Random(0), []
    numbers = [0, 1, -1, 1e-45, 3e38, -3e38, float("inf"), float("nan")]
    for number in range(300):
        packed = (
            struct.pack(
                "<8sI9f",
                b"",
                random.choice([0, 1, 64, 2**32 - 1]),
                *random.choices(numbers[: random.choice([4, 8])], k=9),
            )
            for _ in range(random.randrange(3))
        )
        text = random.choice(["", "."]).join(imprints.encode([item]) for item in packed)
        records.append(
            Weights(id=number, kind=random.choice(["save", "model", "rounded"]), tensors=text)
        )
    assert list(kinships(records, records))
    assert {type(a.continues(b)) for a in records[:60] for b in records} <= {float, type(None)}


def test_storages_may_have_any_length():
    assert Weights.of_save([]) is Weights.of_save([b""]) is None
    odd = Weights.of_save([b"a", b"abcde", bytes(8)])
    assert odd.continues(odd) is None


def test_a_save_lies_nearest_to_the_checkpoint_that_it_was_trained_on_from():
    later = saved(tensors(updates=60))
    distances = [later.continues(saved(tensors(updates=n))) for n in (60, 55, 30, 0)]
    assert distances == sorted(set(distances))


def test_a_save_continues_no_other_seed_and_no_other_network():
    later, fewer = saved(tensors(updates=60)), dict(list(tensors().items())[:-1])
    assert later.continues(saved(fewer)) is None
    assert sum(later.continues(saved(tensors(seed))) is not None for seed in range(1, 200)) <= 1


def test_kinships_compares_only_likely_pairs(monkeypatch):
    saves, calls = [saved(tensors(updates=n)) for n in range(50)], []
    models = [item.model_copy(update={"kind": "model"}) for item in saves]
    agrees_with = imprints.Imprint.agrees_with
    monkeypatch.setattr(
        imprints.Imprint, "agrees_with", lambda *pair: calls.append(1) or agrees_with(*pair)
    )
    assert [(a.id, b.id) for a, b, _ in kinships(models, saves)] == [(s.id, s.id) for s in saves]
    assert len(calls) <= 50 * 6 * 6


def test_models_alone_are_never_decoded(monkeypatch):
    models = [saved(tensors()).model_copy(update={"kind": "model"})]
    monkeypatch.delattr(imprints, "decode")
    assert not list(kinships(models, models))
