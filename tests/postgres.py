"""A throwaway Postgres from the system's own binaries, for tests and benchmarks."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tests.ports import free_port, listens

# Postgres refuses to run as root.
_USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


class NoPostgresError(Exception):
    pass


class Cluster:
    def __init__(self, *, durable=False, parent=None, settings=""):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)
        self._pg_ctl = shutil.which("pg_ctl") or next(iter(debian), None)
        if not self._pg_ctl:
            raise NoPostgresError("no Postgres: install it, or set INFERENCE_EVENTS_TEST_POSTGRES")
        self._port = free_port()
        self._durable, self._parent, self._settings = durable, parent, settings
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-", dir=self._parent))
        if _USER:
            shutil.chown(self._folder, _USER)
        self._control("initdb", "-o", "-U postgres -A trust -E UTF8 --no-locale --no-sync")
        with (self._folder / "data" / "postgresql.conf").open("a", encoding="utf-8") as settings:
            settings.write(f"port = {self._port}\nlisten_addresses = '127.0.0.1'\n")
            settings.write(f"unix_socket_directories = ''\nfsync = {self._durable}\n")
            settings.write(self._settings)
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


@contextmanager
def pgbouncer(url):
    """The same database behind PgBouncer, which gives each transaction any of two connections."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        raise NoPostgresError("no PgBouncer: install it")
    given, port = conninfo_to_dict(url), free_port()
    server = " ".join(f"{key}={value}" for key, value in given.items())
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\npooled = {server}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 2\nserver_round_robin = 1\n",
            "utf-8",
        )
        with subprocess.Popen([program, "-q", settings], user=_USER, cwd=folder) as process:
            try:
                while process.poll() is None and not listens(port):
                    time.sleep(0.05)
                yield f"postgresql://{given['user']}@127.0.0.1:{port}/pooled"
            finally:
                process.kill()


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
