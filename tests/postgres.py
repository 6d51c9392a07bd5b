"""A throwaway Postgres from the system's own binaries, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

# Postgres refuses to run as root.
_USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


class NoPostgresError(Exception):
    pass


class Cluster:
    def __init__(self, *, durable=False, parent=None):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)
        self._pg_ctl = shutil.which("pg_ctl") or next(iter(debian), None)
        if not self._pg_ctl:
            raise NoPostgresError("no Postgres: install it, or set INFERENCE_EVENTS_TEST_POSTGRES")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._durable, self._parent = durable, parent
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-", dir=self._parent))
        if _USER:
            shutil.chown(self._folder, _USER)
        self._control("initdb", "-o", "-U postgres -A trust -E UTF8 --no-locale --no-sync")
        with (self._folder / "data" / "postgresql.conf").open("a", encoding="utf-8") as settings:
            settings.write(f"port = {self._port}\nlisten_addresses = '127.0.0.1'\n")
            settings.write(f"unix_socket_directories = ''\nfsync = {self._durable}\n")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        self._control("start", "-l", self._folder / "log")

    def stop(self):
        """As in a power cut: the next start goes through recovery."""
        self._control("stop", "-m", "immediate")

    def _control(self, *arguments):
        command = [self._pg_ctl, "-D", self._folder / "data", *arguments]
        subprocess.run(command, check=True, user=_USER, cwd=self._folder, stdout=subprocess.DEVNULL)


def create_database(server_url):
    name = f"test_{uuid.uuid4().hex}"
    _administer(server_url, f"CREATE DATABASE {name}")
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()


@contextmanager
def new_database(server_url):
    url = create_database(server_url)
    try:
        yield url
    finally:
        _administer(server_url, f"DROP DATABASE {urlsplit(url).path[1:]} WITH (FORCE)")


def _administer(server_url, statement):
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(statement)
