"""Which release a store is from, and bringing it up to this one."""

import tomllib
from functools import reduce
from importlib.resources import files
from operator import xor
from pathlib import Path

from sqlalchemy import Column, MetaData, PrimaryKeyConstraint, String, Table, inspect, select

from inference_events.records.errors import StoreError
from inference_events.store.catalog import tables
from inference_events.store.columns import metadata
from inference_events.store.database import Database, Transaction, View
from inference_events.store.streams import counts
from inference_events.store.streams.kinds import STREAMS, USES

# The revisions in `migrations/`, oldest first, with the views that came or went with each. They are
# listed here so that a current store does not pay for importing Alembic.
_VIEW_CHANGES = {
    "0001": """events occurrences profiles days models observations actions labels profile_labels
        locations findings batches rejections""",
    "0002": """setups setup_events setup_labels spec_observations spec_actions daily_usage
        daily_usage_by_setup projects setup_event_labels store_occurrences""",
    "0003": """releases release_agents release_events runs run_rewards checkpoints
        checkpoint_biases model_biases hash_key""",
    "0004": "quotas",
    "0005": "file_names setup_locations",
    "0006": "archive_state archived_days",
    "0007": "erased_events redated_events",
    "0008": """occurrences profiles profile_labels erased_events redated_events
        store_occurrences store_events_rows store_all_setups""",
    "0009": """summaries failures outcomes latencies store_summaries_rows store_failures_rows""",
    "0010": "release_findings store_all_daily_usage store_delayed_events",
    "0011": """run_curves saved_checkpoints checkpoint_models checkpoint_scores original_weights
        kinships stated_parents""",
}
REVISIONS = tuple(_VIEW_CHANGES)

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
        metadata.create_all(tx.connection, checkfirst=False)
        _version.create(tx.connection)
        tx.execute(_version.insert().values(version_num=REVISIONS[-1]))
        _lay_out(tx, set(), present)
        return
    try:
        with tx.upgrading(_views_of(revision)):
            _migrate(tx)
            _lay_out(tx, _views_of(revision), present)
        if revision < "0008":  # A revision cannot do this, since it takes the archive.
            counts.count_everything(tx, USES)
        if revision < "0011":
            from inference_events.store.catalog import runs

            runs.score_all(tx)
    except StoreError as error:
        message = f"{database.name}: was not upgraded, and is as it was. {error}"
        raise type(error)(message) from error
    # A revision sets an old table aside, since Postgres cannot drop it while a view reads it.
    for name in inspect(tx.connection).get_table_names():
        if name.startswith("store_retired_") and name not in present:
            Table(name, MetaData()).drop(tx.connection)


def _lay_out(tx: Transaction, earlier_views: set[str], present: set[str]) -> None:
    """What follows from the streams' and the views' declarations, and so needs no revision."""
    from inference_events.store import views

    stated = tomllib.loads(files(views).joinpath("comments.toml").read_text("utf-8"))
    comments = {name: text for names, text in stated["columns"].items() for name in names.split()}
    main = {name for name, view in stated["views"].items() if view.get("is_main")}
    made = {stream.rows.name: View(tx.lay_out(stream.rows)) for stream in STREAMS.values()}
    for name, definition in views.DEFINITIONS.items():
        columns = definition.selected_columns.keys() if name in main else ()
        made[name] = View(definition, {key: comments[key] for key in columns})
    tx.replace_views(made, earlier_views)
    readable = [
        *made.keys() - present,
        "archive_state",
        *(table.name for table in views.READABLE_TABLES),
    ]
    tx.share_new_tables(metadata.tables.keys() - present, readable)


def _views_of(revision: str | None) -> set[str]:
    """Any other view by one of our names is the user's own, and must not be replaced."""
    revisions = REVISIONS[: REVISIONS.index(revision) + 1] if revision else ()
    return reduce(xor, (set(_VIEW_CHANGES[earlier].split()) for earlier in revisions), set())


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
