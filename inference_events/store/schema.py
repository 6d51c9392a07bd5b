"""Which release a store is from, and bringing it up to this one."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from inference_events.errors import StoreError
from inference_events.store import tables
from inference_events.store.database import Database

# The revisions in `migrations/`, oldest first. Listed here so that a current store does not
# pay for importing Alembic.
REVISIONS = ("0001",)

_PUBLIC_NAMES = {"events", "occurrences", "profiles", "days", "models", "observations", "actions"}
_PUBLIC_NAMES |= {"labels", "profile_labels", "locations", "findings", "batches", "rejections"}


def revision_of(database: Database, connection: Connection) -> str | None:
    """None where there is no store yet. Raises `StoreError` for one that is not ours to touch."""
    inspector = inspect(connection)
    names = set(inspector.get_table_names())
    if {"alembic_version", tables.events.name} <= names:
        revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if revision not in REVISIONS:
            raise StoreError(
                f"{database.name}: was written by a newer release, and was left alone. "
                "Upgrade inference-events."
            )
        return str(revision)
    if database.may_hold_other_tables:
        names &= {"alembic_version", *_PUBLIC_NAMES}
    if names:
        raise StoreError(
            f"{database.name}: holds another program's tables ({min(names)}), and was left "
            "alone. Give the store a file, database or schema of its own with --db."
        )
    return None


def migrate(connection: Connection) -> None:
    """Run the missing revisions inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    command.upgrade(config, "head")


def migrations_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    shipped = package / "migrations"
    return shipped if shipped.is_dir() else package.parent / "migrations"
