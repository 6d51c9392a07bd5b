"""Ids are a stored format."""

from uuid import UUID, uuid5

from hypothesis import given
from hypothesis import strategies as st

from inference_events.records import ids


@given(st.text(), st.integers())
def test_an_events_id_is_the_standard_version_5_uuid(text, number):
    namespace = UUID("6f1d5c0e-6a52-4c0b-9d0f-3b8e2f7a41c9")
    assert ids.event_id(text, number) == str(uuid5(namespace, f"{text}:{number}"))
