"""The clear text behind hashes, which only `--keep-names` stores, and the names of model files."""

from collections.abc import Collection, Mapping

from sqlalchemy import select

from inference_events.records.text import for_database
from inference_events.store.catalog.tables import file_names, names
from inference_events.store.database import Transaction


def add_names(tx: Transaction, by_hash: Mapping[str, str]) -> None:
    tx.merge(names, [(key, for_database(name)) for key, name in by_hash.items()])


def all_names(tx: Transaction) -> dict[str, str]:
    return {row.hash: row.name for row in tx.execute(select(names))}


def add_file_names(tx: Transaction, pairs: Collection[tuple[str, str]]) -> None:
    """Each is a model's hash, and the hash of the name of a file that has held it."""
    tx.merge(file_names, sorted(set(pairs)))


def has_file_names(tx: Transaction, model_hashes: Collection[str]) -> bool:
    """Whether each of these models has one in clear."""
    in_clear = select(file_names.c.model_hash).where(
        tx.among(file_names.c.model_hash, model_hashes),
        file_names.c.file_name_hash.in_(select(names.c.hash)),
    )
    return set(tx.execute(in_clear).scalars()) == set(model_hashes)
