"""Files that are credential stores as a whole."""

import json

import pytest

from tests.support.files import write_files
from tests.support.git import run_git
from tests.support.results import get_skip_reasons, list_indexed_files

PRIVATE_KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "A" * 64


@pytest.mark.parametrize("in_working_tree", [False, True])
def test_credential_files_are_excluded_even_if_named(collection, index_paths, root_directory, in_working_tree):
    if in_working_tree:
        run_git(root_directory, "init")
    credential_files = """
        .env .env.local prod.env secrets.yaml app/Secrets.toml db-secret.yml id_ed25519 server.pem credentials.json
        .npmrc .netrc terraform.tfstate .aws/config .cursor/mcp.json secrets/db_password api_key.txt
        secrets-prod.yaml
    """
    write_files(root_directory, dict.fromkeys(credential_files.split(), "river"))
    write_files(
        root_directory,
        {"notes.md": f"# Deploy\n\n{PRIVATE_KEY}", "account.json": json.dumps({"private_key": PRIVATE_KEY})},
    )
    other_files = """
        secret_redaction.py tokens.json auth/credentials.py secrets/store.go environment.md Secret.java
        docs/managing-credentials.md secrets/README.md secrets.example.yaml example.env
    """
    write_files(root_directory, dict.fromkeys(other_files.split(), "river"))
    write_files(root_directory, {"keys.md": "It starts with -----BEGIN PRIVATE KEY----- and then has the key."})
    index_paths()
    named_files = [*credential_files.split(), "notes.md", "account.json"]
    result = index_paths(*(root_directory / name for name in named_files))
    assert get_skip_reasons(result).keys() == set(named_files)
    assert all("secrets" in reason or "private key" in reason for reason in get_skip_reasons(result).values())
    assert list_indexed_files(collection) == {*other_files.split(), "keys.md"}


@pytest.mark.parametrize("name", [".aws/sso/cache.json", ".docker/config.json", "Secrets/db.prod.yaml"])
def test_credential_directory_is_excluded_even_as_a_root(index_paths, root_directory, name):
    write_files(root_directory, {name: "river"})
    result = index_paths(roots=[root_directory / name.partition("/")[0]])
    assert list(get_skip_reasons(result).values()) == ["is in a directory of secrets"]


@pytest.mark.parametrize(
    "name",
    [".databrickscfg", ".config/gh/hosts.yml", ".flaskenv", "env.local", "auth.json", "password.txt", "bot/tokens.txt"],
)
def test_credential_stores_are_excluded_by_name(collection, index_paths, root_directory, name):
    write_files(root_directory, {name: "river"})
    assert "secrets" in get_skip_reasons(index_paths(root_directory / name))[name]
    assert list_indexed_files(collection) == set()


def test_files_that_only_resemble_credential_stores_are_indexed(collection, index_paths, root_directory):
    names = [
        "src/tokenizer/tokens.txt",
        "locales/en/auth.json",
        "ci/secret-scanning.yml",
        "ansible/hosts.yml",
        "env.py",
    ]
    write_files(root_directory, dict.fromkeys(names, "river"))
    index_paths()
    assert list_indexed_files(collection) == set(names)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        (".yarnrc.yml", 'nodeLinker: pnp\nnpmAuthToken: VALUE\nnpmScopes:\n  app:\n    npmAuthIdent: "VALUE"\n'),
        (
            ".claude/settings.json",
            '{"env": {"ANTHROPIC_AUTH_TOKEN": "VALUE"}, "allow": ["Bash(PGPASSWORD=VALUE psql)"]}',
        ),
    ],
)
def test_tool_configurations_are_indexed_without_their_credentials(
    collection, index_paths, root_directory, name, template
):
    write_files(root_directory, {name: template.replace("VALUE", "swordfish")})
    index_paths(root_directory / name)
    assert collection.get(name).text == template.replace("VALUE", "[REDACTED]")
