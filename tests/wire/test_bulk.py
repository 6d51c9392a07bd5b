"""The short cut gives what the decoder gives, or gives up."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import data
from inference_events import Privacy
from inference_events.records.entry import LabelSet
from inference_events.records.ids import digest
from inference_events.wire.bulk import BulkDecoder
from inference_events.wire.decoder import Decoder
from tests.ingest.support import line, short

TIMES = ["2026-03-01T09:30:00", "2026-03-01T09:30:00.25", "2026-03-01T09:30:00.123456"]
TIMES += ["2026-03-01T09:30:00.1234567", "2026-04-31T09:30:00", "2026-03-01T24:00:00"]
ID = "6f1c2a0e-8d4b-4c55-9a57-0b1f3e7d2c10"
CHOICES = {
    "event_id": [ID, ID.upper(), "", "7", 7, None, f"{ID}\n{ID}"],
    "eventId": [ID],
    "occurred_at": [time + zone for time in TIMES for zone in ("Z", "+00:00", "+05:30", "")],
    "session_id": ["s", "", None, 5, "a\0", "x" * 201],
    "agent_count": [0, 7, -1, "7", 7.0, None, 2**48 + 1],
    "labels": [{}, {"b": "é", "a": ""}, {"n": 1}, {"": "x"}, {"a": "\0"}, {"a": "x" * 4097}, None],
    "game": ["Kart", None, ""],
    "release": ["1", 1],
    "frame": [1, 2],
    "names": [{"0": "Kart"}],
}
FIELDS = st.lists(st.sampled_from([(k, v) for k in CHOICES for v in CHOICES[k]]), max_size=3)
LINES = st.builds(lambda make, fields: make(**dict(fields)), st.sampled_from([line, short]), FIELDS)


def decoder():
    return Decoder(Privacy(), {"a": "default"}, "Soccer", "0.1")


def described(entry):
    own = entry.event_id, entry.occurred_at, entry.session_id, entry.agent_count
    return *own, entry.content.id, entry.labels.text, dict(entry.labels.stated)


@settings(max_examples=400)
@given(st.lists(st.lists(LINES, min_size=1, max_size=2), max_size=3))
def test_it_agrees_with_the_decoder_on_whatever_it_takes(groups):
    bulk, plain = BulkDecoder(decoder()), decoder()
    for group in groups:
        lines = [text.encode() for text in group]
        if (entries := bulk.read(lines)) is not None:
            expected = [plain.read(text) for text in lines]
            assert list(map(described, entries)) == [described(entry) for entry, _ in expected]
            assert not any(attachments for _, attachments in expected)


@pytest.mark.parametrize("texts", [data.unity_lines(50), data.fleet_lines(50)])
def test_it_takes_ordinary_lines(texts):
    lines = [text.encode() for text in texts]
    expected = [described(decoder().read(text)[0]) for text in lines]
    assert list(map(described, BulkDecoder(decoder()).read(lines))) == expected


@given(st.dictionaries(st.text(), st.text(), max_size=3))
def test_labels_are_spelled_and_hashed_as_in_the_first_format(labels):
    ordered, content = (
        dict(sorted(labels.items())),
        Decoder(Privacy(), {}).read(line().encode())[0].content,
    )
    assert LabelSet(labels).text == json.dumps(ordered, ensure_ascii=False)
    assert content.setup_id(LabelSet(labels), labels_vary=False) == digest(content.id, ordered)
