"""Fixtures for all tests.

Fixtures import their heavy dependencies themselves, so a test that uses none loads neither torch nor qdrant-client.
`lazy import` would not do that, because pytest reads every attribute of this module.
"""

import json
import os
import subprocess
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from lexpand import Collection, copy
from lexpand.model_info import DEFAULT_DENSE_MODEL, DEFAULT_MODEL, NO_MODEL
from lexpand.sparse.query_encoder import QueryEncoder
from lexpand.storage.records import INITIAL_MODELS, IndexField
from tests.support.backends import QDRANT_SERVER_URL
from tests.support.corpus import NOTES
from tests.support.processes import LEXPAND_COMMAND

# torch reads this when it is imported. Its threads spin while they wait, which is very slow next to other tests.
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--stress", action="store_true", help="run 200 kills, and many processes for a minute")


@pytest.fixture(autouse=True)
def isolate_environment(request, monkeypatch, tmp_path, tmp_path_factory):
    """Hide the user's settings and indexes. Without the `dense` marker, a test saves the time of a second model."""
    for name in [name for name in os.environ if name.startswith("LEXPAND_")] + ["CLAUDE_PROJECT_DIR", "CODEX_HOME"]:
        monkeypatch.delenv(name, raising=False)
    if not request.node.get_closest_marker("dense"):
        monkeypatch.setenv("LEXPAND_DENSE_MODEL", NO_MODEL)
        monkeypatch.setitem(INITIAL_MODELS, IndexField.DENSE_VECTORS, NO_MODEL)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))  # A server indexes its working directory.


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def model_directory():
    """The default model's files, downloaded if they are not in the cache."""
    from lexpand_indexer.encoder.checkpoint import locate_checkpoint
    from lexpand_indexer.encoder.environment import configure_libraries

    configure_libraries()
    return locate_checkpoint(DEFAULT_MODEL, None, include_code=False).directory


@pytest.fixture
def model_name(request, model_directory):
    from tests.support.tiny_model import fetch_tiny_model

    return str(fetch_tiny_model()) if request.node.get_closest_marker("tiny_model") else DEFAULT_MODEL


@pytest.fixture
def other_model_directory(tmp_path, model_directory):
    """The default model with another activation, so that it produces different vectors."""
    from tests.support.models import copy_model

    return copy_model(model_directory, tmp_path / "other", activation="log1p_relu")


@pytest.fixture(scope="session")
def encoder():
    from tests.support.models import CachedModelSettings

    return CachedModelSettings().load_encoder(DEFAULT_MODEL)


@pytest.fixture(scope="session")
def dense_encoder():
    from tests.support.models import CachedModelSettings

    return CachedModelSettings().load_dense_encoder(DEFAULT_DENSE_MODEL)


@pytest.fixture
def backend():
    """The default backend. `ON_EVERY_BACKEND` and `ON_QDRANT` override it."""
    return "sqlite"


@pytest.fixture
def qdrant_server(backend, tmp_path):
    from tests.support.fake_qdrant import FakeQdrantServer

    with closing(FakeQdrantServer("local" if backend == "qdrant-local" else "edge", tmp_path)) as server:
        yield server


@pytest.fixture
def index_location(backend, tmp_path, request):
    """The directory or the URL of an empty index."""
    if backend == "sqlite":
        yield tmp_path / "index"
    elif backend != "qdrant-server":
        yield request.getfixturevalue("qdrant_server").url
    else:
        from qdrant_client import QdrantClient

        with closing(QdrantClient(QDRANT_SERVER_URL, api_key=os.environ.get("QDRANT_API_KEY"))) as client:
            assert not client.get_collections().collections, "TEST_QDRANT_URL must name an empty Qdrant"
            yield QDRANT_SERVER_URL
            for qdrant_collection in client.get_collections().collections:
                client.delete_collection(qdrant_collection.name)


@pytest.fixture
def collection(index_location, model_name):
    """An empty collection whose passages stay pending until `encode_pending` is called."""
    with Collection.open(index_location, model=model_name, start_worker=False) as collection:
        yield collection


def open_encoded_notes(tmp_path_factory, dense_model):
    from tests.support.models import encode_pending

    collection = Collection.open(tmp_path_factory.mktemp("notes"), dense_model=dense_model, start_worker=False)
    collection.add(NOTES)
    with pytest.MonkeyPatch.context() as patch:  # A session's fixture is created before `isolate_environment` runs.
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        encode_pending(collection)
    return collection


@pytest.fixture(scope="session")
def sqlite_notes(tmp_path_factory):
    with open_encoded_notes(tmp_path_factory, NO_MODEL) as collection:
        yield collection


@pytest.fixture(scope="session")
def sqlite_dense_notes(tmp_path_factory):
    with open_encoded_notes(tmp_path_factory, DEFAULT_DENSE_MODEL) as collection:
        yield collection


@pytest.fixture
def dense_notes(sqlite_dense_notes, collection):
    """A collection of `NOTES`, encoded by both default models. A test may modify it."""
    copy(sqlite_dense_notes, collection)
    return collection


@pytest.fixture
def notes(sqlite_notes, backend, request):
    """A read-only collection of `NOTES`, encoded."""
    if backend == "sqlite":
        return sqlite_notes
    collection = request.getfixturevalue("collection")
    copy(sqlite_notes, collection)
    return collection


@pytest.fixture
def idf_notes(sqlite_notes, collection):
    """`NOTES`, encoded as by a model without query weights."""
    copy(sqlite_notes, collection)
    with sqlite_notes.store.open_snapshot() as snapshot:
        query_encoder = snapshot.get_query_encoder()
    collection.store.activate_model(QueryEncoder(query_encoder.model, query_encoder.tokenizer_json, None))
    with Collection.open(collection.index.location, start_worker=False) as reopened_collection:
        yield reopened_collection


@pytest.fixture
def run_cli(capsys, monkeypatch, index_location):
    """Run a command in this process, check its exit code, and return its output, parsed if it is JSON."""
    from lexpand_server.cli.main import main

    monkeypatch.setenv("LEXPAND_INDEX", str(index_location))

    def run_command(*arguments, exit_code=0):
        actual_exit_code = main(list(map(str, arguments)))
        output = capsys.readouterr()
        assert actual_exit_code == exit_code, output
        return json.loads(output.out) if "--json" in arguments else output.out + output.err

    return run_command


@pytest.fixture
def run_cli_process(index_location):
    """Run a command in a subprocess, optionally under a `wrapper` command, and return the completed process."""

    def run_process(*arguments, wrapper=(), **options):
        command = [*wrapper, *LEXPAND_COMMAND, *arguments, "--index", index_location]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)

    return run_process


@pytest.fixture
def root_directory(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture(scope="session")
def parser_pool():
    from lexpand_indexer.ingest.parser_pool import ParserPool

    with closing(ParserPool()) as pool:
        yield pool


@pytest.fixture
def index_paths(collection, parser_pool, root_directory):
    """Index `paths`, by default the whole roots, and return the result."""
    from lexpand_indexer.discovery.roots import Roots
    from lexpand_indexer.ingest.sync import FileSync

    def add_paths(*paths, roots=(root_directory,)):
        return FileSync(collection, Roots(roots), parser_pool).add_paths(paths or roots)

    return add_paths
