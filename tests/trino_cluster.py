"""A throwaway Trino on loopback: a coordinator and a worker, from an unpacked server."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import trino

from tests.ports import free_port

# Trino's own folder, with `lib` and `plugin`. Java is in the same conda prefix, or on the path.
HOME = os.environ.get("INFERENCE_EVENTS_TEST_TRINO")
NODES = "coordinator", "worker"


class TrinoCluster:
    def __init__(self, catalogs, *, environment=None, heap="1500m"):
        """`catalogs` is a folder with the files of `db trino`."""
        self._catalogs, self._heap = Path(catalogs).resolve(), heap
        self._environment = os.environ | (environment or {})
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="trino-"))
        (self._folder / "plugin").mkdir()
        for name in ("iceberg", "memory", "postgresql"):
            (self._folder / "plugin" / name).symlink_to(Path(HOME, "plugin", name))
        self._processes = list(map(self._start, NODES))
        try:
            self._wait()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def ask(self, sql):
        """As any other client would."""
        options = {"user": "test", "catalog": "inference_events", "schema": "default"}
        with closing(trino.dbapi.connect(self.url, timezone="UTC", **options)) as connection:
            return [tuple(row) for row in connection.cursor().execute(sql).fetchall()]

    def rows_read(self, mark):
        """By node, the rows that the latest query with this text in it has read from tables."""
        latest = f"""SELECT max(query_id) FROM system.runtime.queries
            WHERE strpos(query, '{mark}') > 0 AND source = 'inference-events'"""
        work = f"""SELECT node_id, sum(raw_input_rows) FROM system.runtime.tasks
            WHERE query_id = ({latest}) AND physical_input_bytes > 0 GROUP BY 1"""
        return dict(self.ask(work))

    def _start(self, node):
        folder = self._folder / node
        shutil.copytree(self._catalogs, folder / "etc" / "catalog")
        settings = {
            "coordinator": str(node == "coordinator").lower(),
            "http-server.http.port": self._port if node == "coordinator" else free_port(),
            "discovery.uri": self.url,
            "node.id": node,
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "plugin.dir": self._folder / "plugin",
        }
        text = "".join(f"{key}={value}\n" for key, value in settings.items())
        (folder / "etc" / "config.properties").write_text(text, "utf-8")
        java = shutil.which("java", path=Path(HOME).parents[1] / "bin") or "java"
        options = f"-Xmx{self._heap}", "-Djdk.attach.allowAttachSelf=true"
        main = "-Dconfig=etc/config.properties", "io.trino.server.TrinoServer"
        with (folder / "log").open("wb") as log:
            command = [java, *options, "-cp", f"{HOME}/lib/*", *main]
            return subprocess.Popen(
                command, cwd=folder, env=self._environment, stdout=log, stderr=log
            )

    def _wait(self):
        deadline = time.monotonic() + 600
        while True:
            for node, process in zip(NODES, self._processes, strict=True):
                log = self._folder / node / "log"
                is_well = process.poll() is None and time.monotonic() < deadline
                assert is_well, log.read_text("utf-8")[-4000:]
            logs = ((self._folder / node / "log").read_text("utf-8") for node in NODES)
            if all("SERVER STARTED" in text for text in logs):
                active = "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'"
                if self.ask(active) == [(len(NODES),)]:
                    return
            time.sleep(1)
