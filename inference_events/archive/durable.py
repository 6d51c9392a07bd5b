"""Files in a folder that outlast a power cut. Once one is written, the store deletes events."""

import os
from contextlib import suppress
from io import BufferedWriter, FileIO
from pathlib import Path
from typing import Any
from uuid import uuid4

from pyarrow.fs import LocalFileSystem
from pyiceberg.io import InputFile, OutputFile
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO


class DurableFileIO(PyArrowFileIO):
    """As on S3, a file is there whole and for good once it is closed, and until then not at all."""

    # While this is a list, files go into it in place of being deleted.
    spared: list[str] | None = None

    def new_output(self, location: str) -> PyArrowFile:
        if path := self._path_of(location):
            return _LocalFile(location, str(path), LocalFileSystem())
        return super().new_output(location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        location = location if isinstance(location, str) else location.location
        if self.spared is not None:
            self.spared.append(location)
            return
        if path := self._path_of(location):
            for draft in path.parent.glob(f".{path.name}.*"):
                with suppress(OSError):  # On Windows, a run that still writes it deletes it.
                    draft.unlink()
        super().delete(location)

    def _path_of(self, location: str) -> Path | None:
        scheme, _, path = self.parse_location(location)
        return Path(path) if scheme == "file" else None


class _LocalFile(PyArrowFile):
    def create(self, overwrite: bool = False) -> Any:
        return _Draft(Path(self._path))


class _Draft(BufferedWriter):
    def __init__(self, path: Path) -> None:
        self._new_folders = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._draft = path, path.with_name(f".{path.name}.{uuid4().hex[:8]}")
        super().__init__(FileIO(self._draft, "xb"))

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:
            return self.close()
        with suppress(OSError):
            super().close()
        return self._draft.unlink(missing_ok=True)

    def close(self) -> None:
        if self.closed:
            return
        try:
            try:
                self.flush()
                os.fsync(self.fileno())
            finally:
                super().close()
            self._draft.replace(self._path)
        finally:
            self._draft.unlink(missing_ok=True)
        if os.name == "posix":  # Windows cannot open a folder, and journals the new name itself.
            for entry in (self._path, *self._new_folders):
                descriptor = os.open(entry.parent, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
