"""A throwaway S3 server on loopback: SeaweedFS."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

from pyarrow.fs import AwsStandardS3RetryStrategy, S3FileSystem

from tests.ports import free_port, listens
from tests.processes import wait_until

KEY_ID, SECRET = "test-key-id", "test-secret-key"


class S3:
    program = shutil.which("weed")

    def __init__(self):
        names = (
            f"{part}.port{kind}"
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        )
        ports = set()
        while len(ports) < 8:
            ports.add(free_port())
        self._ports = dict(zip(names, ports, strict=True))
        self.url = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="s3-"))
        keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        user = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self._folder / "users.json").write_text(json.dumps({"identities": [user]}), "utf-8")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        options = {"dir": ".", "ip": "127.0.0.1", "s3.config": "users.json", "s3.port.iceberg": 0}
        options |= {"volume.max": 200, "master.volumeSizeLimitMB": 256, "master.telemetry": "false"}
        flags = (f"-{name}={value}" for name, value in (options | self._ports).items())
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [self.program, "server", "-s3", *flags]
        self._process = subprocess.Popen(command, cwd=self._folder, **quiet)
        wait_until(self._takes_files)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def new_warehouse(self):
        return f"s3://archive/{uuid4().hex}"

    def files(self):
        once = AwsStandardS3RetryStrategy(max_attempts=1)
        options = {"region": "us-east-1", "allow_bucket_creation": True, "retry_strategy": once}
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        return S3FileSystem(
            access_key=KEY_ID, secret_key=SECRET, endpoint_override=self.url, **options
        )

    def _takes_files(self):
        assert self._process.poll() is None, "SeaweedFS has stopped"
        if not listens(self._ports["s3.port"]):
            return False
        try:
            files = self.files()
            files.create_dir("archive")
            with files.open_output_stream("archive/probe") as file:
                file.write(b"1")
        except OSError:
            return False
        return True
