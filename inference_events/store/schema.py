"""Which release a store is from, and bringing it up to this one."""

from pathlib import Path

from sqlalchemy import Column, MetaData, PrimaryKeyConstraint, String, Table, inspect, select

from inference_events.records.errors import StoreError
from inference_events.store.catalog import tables
from inference_events.store.database import Database, Transaction

# The revisions in `migrations/`, oldest first, with the views that came with each. They are listed
# here so that a current store does not pay for importing Alembic.
_NEW_VIEWS = {
    "0001": """events occurrences profiles days models observations actions labels profile_labels
        locations findings batches rejections""",
    "0002": """setups setup_events setup_labels spec_observations spec_actions daily_usage
        daily_usage_by_setup projects setup_event_labels""",
    "0003": """releases release_agents release_events runs run_rewards checkpoints
        checkpoint_biases model_biases hash_key""",
    "0004": "quotas",
    "0005": "file_names setup_locations",
    "0006": "archive_state archived_days",
    "0007": "erased_events redated_events",
}
REVISIONS = tuple(_NEW_VIEWS)

# As Alembic makes it.
_version = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


def revision_of(database: Database, tx: Transaction) -> str | None:
    """None where there is no store yet. Raises `StoreError` for one that is not ours to touch."""
    names = set(inspect(tx.connection).get_table_names())
    if {_version.name, tables.settings.name} <= names:
        revision = tx.execute(select(_version)).scalar()
        if revision not in REVISIONS:
            raise StoreError(
                f"{database.name}: was written by a newer release, and was left alone. "
                "Upgrade inference-events."
            )
        return str(revision)
    if database.may_hold_other_tables:
        names &= {_version.name}
    if names:
        raise _foreign(database, min(names))
    return None


def upgrade(database: Database, tx: Transaction, revision: str | None) -> None:
    """Create the store, or run the revisions that it lacks, inside the caller's transaction.

    The views hold no data, so no revision has them: they are made anew at the end.
    """
    from inference_events.store.views import DEFINITIONS

    inspector = inspect(tx.connection)
    present = {*inspector.get_table_names(), *inspector.get_view_names()}
    if clashes := present & DEFINITIONS.keys() - _views_of(revision):
        raise _foreign(database, min(clashes))
    if revision is None:
        tables.metadata.create_all(tx.connection, checkfirst=False)
        tx.create_event_tables()
        _version.create(tx.connection)
        tx.execute(_version.insert().values(version_num=REVISIONS[-1]))
        tx.replace_views(DEFINITIONS)
        return
    try:
        with tx.upgrading(_views_of(revision)):
            _migrate(tx)
            tx.share_new_tables(tables.metadata.tables.keys() - present)
            tx.replace_views(DEFINITIONS)
    except StoreError as error:
        raise StoreError(f"{database.name}: was not upgraded, and is as it was. {error}") from error
    # A revision sets an old table aside, since Postgres cannot drop it while a view reads it.
    for name in inspect(tx.connection).get_table_names():
        if name.startswith("store_retired_") and name not in present:
            Table(name, MetaData()).drop(tx.connection)


def _views_of(revision: str | None) -> set[str]:
    """Any other view by one of our names is the user's own, and must not be replaced."""
    revisions = REVISIONS[: REVISIONS.index(revision) + 1] if revision else ()
    return {name for earlier in revisions for name in _NEW_VIEWS[earlier].split()}


def _foreign(database: Database, name: str) -> StoreError:
    return StoreError(
        f"{database.name}: holds another program's tables ({name}), and was left alone. "
        "Rename that, or give the store a file, database or schema of its own with --db."
    )


def _migrate(tx: Transaction) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    command.upgrade(config, "head")


def migrations_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    shipped = package / "migrations"
    return shipped if shipped.is_dir() else package.parent / "migrations"
