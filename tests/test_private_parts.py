"""What we use of pyiceberg and uvicorn beyond their public API.

An override whose original is renamed fails silently, since it is just never called. Run these
before raising the upper bound of either in `pyproject.toml`.
"""

import asyncio
import inspect

import pyarrow as pa
import pytest
import uvicorn
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.io import PY_IO_IMPL
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO
from pyiceberg.table import TableProperties
from sqlalchemy import create_engine, event
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from inference_events.archive.durable import DurableFileIO, _LocalFile
from inference_events.server.connections import Connection
from inference_events.server.limits import Limits

_ROWS = pa.table({"number": [1]})


@pytest.fixture
def table(tmp_path):
    properties = {PY_IO_IMPL: f"{DurableFileIO.__module__}.{DurableFileIO.__name__}"}
    warehouse = f"file://{tmp_path.as_posix()}"
    with SqlCatalog("test", uri="sqlite://", warehouse=warehouse, **properties) as catalog:
        catalog.create_namespace("test")
        table = catalog.create_table("test.numbers", _ROWS.schema)
        table.append(_ROWS)
        yield table


@pytest.mark.parametrize(
    ("ours", "theirs", "names"),
    [
        (DurableFileIO, PyArrowFileIO, "new_output delete"),
        (_LocalFile, PyArrowFile, "create"),
        (
            Connection,
            HttpToolsProtocol,
            "connection_made connection_lost data_received on_message_begin on_headers_complete "
            "on_body on_message_complete on_response_complete",
        ),
    ],
)
def test_we_override_these_methods_and_no_others_with_the_same_parameters(ours, theirs, names):
    own = {name for name in vars(ours) if not name.startswith(("__", "_abc_"))}
    assert own & set(dir(theirs)) == set(names.split())
    for name in names.split():
        parameters = [list(inspect.signature(getattr(c, name)).parameters) for c in (ours, theirs)]
        assert parameters[0] == parameters[1], name


def test_pyiceberg_keeps_a_files_path_where_we_read_it(table, tmp_path):
    assert table.io.new_output(f"file://{tmp_path.as_posix()}/file")._path == str(tmp_path / "file")


def test_pyiceberg_asks_our_filter_which_manifests_to_open(table):
    [task] = table.scan().plan_files()
    opened = []
    with table.transaction() as transaction, transaction.update_snapshot().overwrite() as snapshot:
        vars(snapshot)["_build_manifest_evaluator"] = lambda spec: lambda m: not opened.append(m)
        snapshot.delete_data_file(task.file)
    assert opened
    assert not list(table.scan().plan_files())


def test_pyiceberg_does_not_retry_when_told_so_in_memory_and_deletes_through_our_io(table):
    table.catalog.load_table(table.name()).append(_ROWS)
    table.metadata.properties[TableProperties.COMMIT_NUM_RETRIES] = "0"
    spared = table.io.spared = []
    with pytest.raises(CommitFailedException):
        table.append(_ROWS)
    assert spared


def test_pyicebergs_catalog_uses_the_engine_that_it_is_given_later():
    with SqlCatalog("test", uri="sqlite://", init_catalog_tables="false") as catalog:
        catalog.engine = create_engine("sqlite://")
        statements = []
        event.listen(catalog.engine, "before_cursor_execute", lambda *call: statements.append(call))
        catalog.create_tables()
        statements.clear()
        assert catalog.list_namespaces() == []
        assert statements


def test_uvicorn_keeps_a_requests_state_where_we_read_it_and_none_where_we_keep_ours():
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    class Transport(asyncio.Transport):
        def is_closing(self):
            return False

        def write(self, data):
            pass

    async def answered(kind, *arguments):
        config, state = uvicorn.Config(app, ws="none", log_config=None), ServerState()
        connection = kind(*arguments, config=config, server_state=state, app_state={})
        connection.connection_made(Transport())
        connection.data_received(b"GET /path HTTP/1.1\r\nHost: test\r\n\r\n")
        assert not connection.cycle.response_started
        await asyncio.gather(*state.tasks)
        return connection

    theirs = asyncio.run(answered(HttpToolsProtocol))
    assert (theirs.url, theirs.headers) == (b"/path", [(b"host", b"test")])
    assert theirs.connections == {theirs}
    assert theirs.cycle.scope is theirs.scope
    assert theirs.cycle.response_started
    ours = asyncio.run(answered(Connection, Limits(), None))
    added = {"due", "_limits", "_metrics", "_other_bytes", "_is_arriving", "_timer"}
    assert vars(ours).keys() - vars(theirs).keys() == added
