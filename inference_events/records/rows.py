"""An event as it is stored. What it has in common with others is in its setup."""

import msgspec


class JsonText(str):
    """The type of a field that is stored as text, and is an object or a list in a line."""


class EventRow(msgspec.Struct, gc=False):
    """A kind of event that has more fields adds them in a subclass.

    `labels` is JSON text, and None where the setup has them all.
    """

    event_id: str
    occurred_at: str
    recorded_at: str
    setup_id: int
    agent_count: int | None
    session_id: str | None
    labels: str | None

    @property
    def day(self) -> str:
        return self.occurred_at[:10]
