"""The peer for `record` and for folders: load each model, hash its weights, insert a row."""

import hashlib
import sqlite3
import sys
from pathlib import Path

import onnx

source, database = Path(sys.argv[1]), sqlite3.connect(sys.argv[2])
database.execute("CREATE TABLE IF NOT EXISTS events (path TEXT, hash TEXT)")
for path in sorted(source.rglob("*.onnx")) if source.is_dir() else [source]:
    hasher = hashlib.sha256()
    for tensor in onnx.load(path).graph.initializer:
        hasher.update(tensor.raw_data)
    database.execute("INSERT INTO events VALUES (?, ?)", (str(path), hasher.hexdigest()))
database.commit()
