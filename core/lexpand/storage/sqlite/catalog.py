"""The collections of an embedded index."""

from pathlib import Path
from typing import override

from lexpand.storage.protocols import Catalog
from lexpand.storage.sqlite.connection import DATABASE_FILE_NAME, create_database
from lexpand.storage.sqlite.store import SqliteStore


class SqliteCatalog(Catalog):
    """A directory with one subdirectory per collection."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    @override
    def list_collections(self) -> list[str]:
        return [file.parent.name for file in self._directory.glob(f"*/{DATABASE_FILE_NAME}")]

    @override
    def create_collection(self, name: str) -> None:
        create_database(self._directory / name)

    @override
    def open_store(self, name: str) -> SqliteStore:
        return SqliteStore(self._directory / name)

    @override
    def close(self) -> None:
        """Do nothing, because each store owns its connections."""
