"""The files that tell Trino where the store and the archive are. None holds a password or a key."""

from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import quote

import psycopg

from inference_events.archive.access import Archive
from inference_events.archive.warehouse import CATALOG_NAME, s3_region
from inference_events.records.errors import StoreError
from inference_events.store.postgres import Postgres
from inference_events.store.streams.archived import ArchiveState

STORE, ARCHIVE = "inference_store", "inference_archive"
# Neither of those two connectors can keep a view.
VIEWS = "inference_events"

# The store's, or in a database that has only a catalog, the default one.
_SCHEMA = """
    SELECT coalesce(max(nspname), current_schema())
    FROM pg_namespace n JOIN pg_class c ON n.oid = relnamespace
    WHERE c.oid = to_regclass('events')"""

_Properties = dict[str, str]


def catalog_files(database: Postgres, archive: Archive, state: ArchiveState) -> dict[str, str]:
    """The text of each file, by its name in Trino's `etc/catalog`."""
    store = _jdbc(connection_settings(database), "PGPASSWORD")
    iceberg = {"connector.name": "iceberg"} | _catalog(archive, state, store) | _file_system(state)
    files = {
        STORE: {"connector.name": "postgresql", **store},
        ARCHIVE: iceberg | {"iceberg.security": "READ_ONLY"},
        VIEWS: {"connector.name": "memory"},
    }
    return {
        f"{name}.properties": "".join(f"{key}={_escaped(value)}\n" for key, value in lines.items())
        for name, lines in files.items()
    }


def connection_settings(database: Postgres) -> dict[str, str]:
    """What another client needs to reach the store. `password` only says that there is one."""
    with database.transaction("read") as tx:
        info = cast("psycopg.Connection[Any]", tx.connection.connection.driver_connection).info
        schema = tx.connection.exec_driver_sql(_SCHEMA)
        settings = {name: str(getattr(info, name)) for name in ("host", "port", "dbname", "user")}
        settings["currentSchema"] = schema.scalar_one()
        if mode := info.get_parameters().get("sslmode"):
            settings["sslmode"] = mode
        return settings | ({"password": ""} if info.password else {})


def _jdbc(given: Mapping[str, str], password_variable: str) -> _Properties:
    host = given["host"]
    if host.startswith("/"):  # A socket, which Java cannot use.
        host = "localhost"
    url = f"jdbc:postgresql://{f'[{host}]' if ':' in host else host}:{given['port']}"
    options = [f"{key}={quote(given[key])}" for key in ("sslmode", "currentSchema") if key in given]
    properties = {
        "connection-url": f"{url}/{quote(given['dbname'])}?{'&'.join(options)}",
        "connection-user": given["user"],
    }
    if "password" in given:
        properties["connection-password"] = f"${{ENV:{password_variable}}}"
    return properties


def _catalog(archive: Archive, state: ArchiveState, connection: _Properties) -> _Properties:
    name = state.catalog or CATALOG_NAME
    if state.catalog:
        with archive.opened(state) as warehouse:
            kind, settings = type(warehouse.catalog).__name__, warehouse.catalog.properties
        if kind == "RestCatalog":
            return {"iceberg.catalog.type": "rest", "iceberg.rest-catalog.uri": _bare(settings)}
        if kind == "HiveCatalog":
            return {"iceberg.catalog.type": "hive_metastore", "hive.metastore.uri": _bare(settings)}
        if kind == "GlueCatalog":
            return {"iceberg.catalog.type": "glue"}
        if not settings.get("uri", "").startswith("postgresql"):
            raise StoreError(f"Trino cannot read the catalog {name!r}, which is not on a server.")
        other = connection_settings(Postgres(settings["uri"]))
        connection = _jdbc(other, "ICEBERG_CATALOG_PASSWORD")
    jdbc = connection | {
        "driver-class": "org.postgresql.Driver",
        "catalog-name": name,
        "default-warehouse-dir": state.warehouse,
    }
    return {"iceberg.catalog.type": "jdbc"} | {
        f"iceberg.jdbc-catalog.{key}": value for key, value in jdbc.items()
    }


def _bare(settings: Mapping[str, str]) -> str:
    """A catalog's address without a user's name and password."""
    scheme, _, rest = settings["uri"].partition("://")
    return f"{scheme}://{rest.rpartition('@')[2]}"


def _file_system(state: ArchiveState) -> _Properties:
    if not state.warehouse.startswith("s3:"):
        # Off by default since Trino 458. Older ones do not start with `fs.native-local.enabled`.
        return {"fs.hadoop.enabled": "true"}
    properties = {"fs.native-s3.enabled": "true"}
    if region := s3_region(state):
        properties["s3.region"] = region
    if state.s3_endpoint:
        properties |= {"s3.endpoint": state.s3_endpoint, "s3.path-style-access": "true"}
    return properties


def _escaped(value: str) -> str:
    """As Java reads a properties file: in Latin-1, with escapes of UTF-16."""
    units = memoryview(value.replace("\\", "\\\\").encode("utf-16")).cast("H")[1:]
    return "".join(chr(unit) if 32 <= unit < 127 else f"\\u{unit:04x}" for unit in units)
