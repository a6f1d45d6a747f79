"""Adding the server's entry to an MCP client's configuration."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lexpand.errors import ConfigurationError
from lexpand.utils.data_directory import get_data_directory
from lexpand_server.install.clients import Client
lazy from lexpand_server.install.jsonc_editor import set_jsonc_value
lazy from lexpand_server.install.toml_editor import set_toml_value
lazy from lexpand_server.utils.atomic_write import write_atomically

SERVER_NAME = "lexpand"


class ServerEntry(NamedTuple):
    """The arguments and the environment variables with which a client runs `lexpand serve`."""

    arguments: Sequence[str]
    environment: Mapping[str, str]


def add_server_entry(config_text: str, config_file: Path, client: Client, entry: ServerEntry) -> str:
    """Return `config_text` with `entry` in it. Comments and all other values are kept, also those of an old entry.

    Raises:
        ValueError: `config_text` is malformed, in the format that the suffix of `config_file` selects.
    """
    # A client has no shell and may have no PATH. -P keeps the project's own modules off the import path.
    interpreter_arguments = ["-P", "-m", "lexpand_server", "serve", *entry.arguments]
    fields = {**client.extra_fields, "command": sys.executable, "args": interpreter_arguments}
    values_by_key_path: dict[tuple[str, ...], object] = {(key,): value for key, value in fields.items()}
    values_by_key_path |= {("env", variable): value for variable, value in entry.environment.items()}
    set_value = set_toml_value if config_file.suffix == ".toml" else set_jsonc_value
    for key_path, value in values_by_key_path.items():
        config_text = set_value(config_text, (client.servers_key, SERVER_NAME, *key_path), value)
    return config_text


def install_server(config_file: Path, client: Client, entry: ServerEntry) -> None:
    """Add `entry` to `config_file` atomically. The file keeps its line endings and mode, and a symlink stays one.

    Raises:
        ConfigurationError: `config_file` is malformed. It is not modified.
    """
    target_file = config_file.resolve()
    try:
        old_text = target_file.read_bytes().decode("utf-8-sig") if target_file.exists() else ""
        new_text = add_server_entry(old_text.replace("\r\n", "\n"), config_file, client, entry)
    except ValueError as error:
        reason = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise ConfigurationError(
            f"cannot edit {config_file}: {reason}. The file was not modified. "
            "Correct it, or add the output of `lexpand install CLIENT --print` by hand."
        ) from error
    # If the server of an MSIX client created this directory, Windows would redirect it to the client's package, where
    # the command line does not look. Writes under a directory that already exists are not redirected.
    get_data_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    target_file.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(target_file) as temporary_file:
        temporary_file.write_text(new_text, encoding="utf-8", newline="\r\n" if "\r\n" in old_text else None)
