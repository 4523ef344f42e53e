"""The output store as a local or mounted folder."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hostwise_core.durability import sync_file, sync_folder
from hostwise_core.files.base import FileStore, checked, failure, folder_of, local_chunks


class Folder(FileStore):
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.location = str(root)

    def put_file(self, local: Path, name: str) -> None:
        local.stat()  # a missing source is no failure of the store
        self._put(name, local_chunks(local))

    def put_bytes(self, name: str, data: bytes) -> None:
        self._put(name, (data,))

    def read(self, name: str, start: int = 0) -> Iterator[bytes]:
        return local_chunks(self.root / checked(name), start)

    def delete(self, name: str) -> None:
        path = self.root / checked(name)
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise failure("delete", path, error) from error

    def written_at(self, name: str) -> float | None:
        path = self.root / checked(name)
        try:
            return path.stat().st_mtime
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
                return None
            raise failure("read", path, error) from error

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        def refuse(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise failure("list", error.filename, error) from error

        for folder, _, names in os.walk(self.root / folder_of(prefix), onerror=refuse):
            for path in (Path(folder, name) for name in names):
                if (name := path.relative_to(self.root).as_posix()).startswith(prefix):
                    try:
                        modified = path.stat().st_mtime
                    except OSError as error:
                        refuse(error)
                    else:
                        yield name, modified

    def _put(self, name: str, chunks: Iterable[bytes]) -> None:
        path = self.root / checked(name)
        partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}.open")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("xb") as file:
                file.writelines(chunks)
                file.flush()
                sync_file(file.fileno())
            partial.replace(path)
            sync_folder(path.parent)
        except OSError as error:
            raise failure("write", path, error) from error
        finally:
            with suppress(OSError):
                partial.unlink()
