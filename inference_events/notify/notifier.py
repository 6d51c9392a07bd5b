"""One run of `notify`: what stands now, against what each receiver has been told."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inference_events.event_store import EventStore
from inference_events.notify import messages
from inference_events.notify.receivers import VARIABLE, Receiver
from inference_events.reports.catalog import REPORTS
from inference_events.reports.display import Row, many
from inference_events.reports.names import Names
from inference_events.reports.request import Request
from inference_events.store.catalog import notices


@dataclass
class Sent:
    """The problems that were sent to any receiver, and a message for each receiver that failed."""

    new: set[int] = field(default_factory=set)
    resolved: set[int] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)


class _Message(NamedTuple):
    text: str
    # By problem. A resolved one has None.
    subjects: dict[int, Row | None]
    is_resolved: bool


@dataclass(frozen=True)
class Notifier:
    store: EventStore
    request: Request
    names: Names
    receivers: Sequence[Receiver]

    def run(self) -> Sent:
        """A message is noted once it is taken, so none is lost, and only a kill repeats one."""
        sent = Sent()
        self.store.upgrade_if_there()
        if not any(news for _, news in self._news()):
            return sent
        with notices.turn(self.store) as turn:
            # Another notifier may have had its turn meanwhile.
            for receiver, news in self._news():
                _deliver(receiver, news, turn, sent)
        return sent

    def _news(self) -> list[tuple[Receiver, list[_Message]]]:
        problems = REPORTS["problems"].answer(self.store, self.request).rows
        names = self.names.with_files_of(self.store) if problems else self.names
        standing = messages.notices(map(names.for_people, problems))
        return [(item, list(self._messages(item, standing))) for item in self.receivers]

    def _messages(
        self, receiver: Receiver, standing: dict[int, messages.Notice]
    ) -> Iterator[_Message]:
        with self.store.reading() as tx:
            told = notices.told(tx, receiver.id)
        new = {key: notice.line for key, notice in standing.items() if key not in told}
        for keys, text in messages.in_messages(new):
            yield _Message(text, {key: standing[key].subject for key in keys}, is_resolved=False)
        gone = {key: subject for key, subject in told.items() if key not in standing}
        lines = (f"resolved {messages.heading(row)}" for row in self._named(gone.values()))
        for keys, text in messages.in_messages(dict(zip(gone, lines, strict=True))):
            yield _Message(text, dict.fromkeys(keys), is_resolved=True)

    def _named(self, subjects: Iterable[Row]) -> Iterator[Row]:
        for subject in subjects:
            with self.store.reading() as tx:
                kept = notices.kept_names(tx, subject)
            unnamed = {**subject, "game_name": None, "behavior_name": None, "location": None}
            yield self.names.filled(Names(kept).filled(unnamed))


def _deliver(receiver: Receiver, news: Iterable[_Message], turn: notices.Turn, sent: Sent) -> None:
    for text, subjects, is_resolved in news:
        count = many(len(subjects), "resolved problem" if is_resolved else "new problem")
        if not receiver.send(f"inference-events: {count}", text, is_resolved=is_resolved):
            sent.failures.append(
                f"{VARIABLE}: {receiver.name} did not take a message, which the next run sends "
                "again. Check that URL and the network."
            )
            turn.note(receiver.id, {})  # The try has used up part of the turn.
            return
        turn.note(receiver.id, subjects)
        (sent.resolved if is_resolved else sent.new).update(subjects)
