"""The clear text behind hashes, which only `--keep-names` stores."""

from collections.abc import Mapping

from inference_events.store.database import Transaction
from inference_events.store.tables import names
from inference_events.text import for_database


def add_names(tx: Transaction, by_hash: Mapping[str, str]) -> None:
    tx.merge(names, [(key, for_database(name)) for key, name in by_hash.items()])
