"""Files that are credential stores as a whole, and so are never indexed. Other files are redacted."""

import re
from pathlib import Path

from lexpand_indexer.redaction.source import is_translation_path

# Source code and manuals about credentials are indexed, so a keyword counts only in the name of a data file.
_DATA_SUFFIX = r"\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|csv|tsv|te?xt)"
_CREDENTIAL_KEYWORD = r"(secrets?|credentials?|creds|passwords|(api|access)[_\ -]?keys?|kubeconfig|tfvars)"
# After a keyword, these name the configuration of a tool: `secret-scanning.yml`.
_TOOL_NAME_SUFFIX = r"(scan(ner|ning)?|detection|manage(r|ment)|policy|rotation|provider|operator|controller)"
_ENVIRONMENT = r"(local|dev|development|test|stag(e|ing)|prod|production)"
# MCP client configurations are here because they pass credentials as positional arguments and URL paths, without a key.
_CREDENTIAL_FILE_NAME = re.compile(
    rf"""(?!(.*[._-])?(example|sample|template|dist|schema)(\..*)?$)
    ( (.*[._\ -])?{_CREDENTIAL_KEYWORD}(?![_-]{_TOOL_NAME_SUFFIX}\.(ya?ml|json|toml))([._\ -].*)?{_DATA_SUFFIX}
    | \.?{_CREDENTIAL_KEYWORD}(\.(md|docx|pdf))? | secrets\.(py|h)
    | (.*[._\ -])?(passwords?|token)\.te?xt | \.?(token|password)(\.json)? | (.*[._-])?service[_-]?account.*\.json
    | \.env(rc)?([._-].*)? | .+\.env | env[._-]{_ENVIRONMENT}(\.local)? | \.flaskenv | \.dev\.vars | key\.properties
    | (local\.settings|settings\.local)\.json | \.?mcp(_config)?\.json | claude_desktop_config\.json
    | id_(rsa|dsa|ecdsa|ed25519)(_[\w-]+)? | [._]netrc
    | .*\.(pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|ovpn|secrets?|kubeconfig|tfvars|tfstate(\..*)?)
    | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|terraformrc|s3cfg|boto|my\.cnf|databrickscfg)
    | \.(vault[_-]\w+|\w*history)
    )""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
# A list of access tokens, unless the path shows that it is the vocabulary of a tokenizer.
_TOKEN_LIST_NAME = re.compile(r"(?is)(.*[._ -])?tokens\.te?xt")
_VOCABULARY_PATH = re.compile(
    r"(?i)tokeni[sz]|vocab|grammar|(\b|_)(lex(er)?|parser|models?|lang|bpe|nlp|asr|tts)(\b|_)|(special|added)_tokens"
)
# Where programs store their credentials. It is matched against the absolute path, so it also applies to a root.
_CREDENTIAL_PATH = re.compile(
    r"/\.((ssh|aws|gnupg|kube|secrets|envs|git)/|(docker|azure|gemini|composer)/[^/]*\.json$|codex/[^/]*$)"
    r"|/(gh|GitHub CLI)/hosts\.ya?ml$"
)
# A directory called secrets may also be a package, so only its data files are excluded.
_CREDENTIAL_DIRECTORY = re.compile(rf"(?is)(.*/)?(secrets|credentials)/(.*/)?([^./]*|.*(\.pass|{_DATA_SUFFIX}))")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[^-]{0,7}-----.{0,300}?[A-Za-z0-9+/]{40}"
    r"|PuTTY-User-Key-File-\d: .{0,8000}?Private-Lines|AGE-SECRET-KEY-1[A-Z0-9]{50}",
    re.DOTALL,
)


def get_credential_exclusion_reason(file: Path, relative_path: str) -> str | None:
    """Return the skip reason if the path of `file` shows a credential store. `relative_path` is from its root."""
    component_count = len(relative_path.split("/"))
    path_with_root_name = "/".join(file.parts[-(component_count + 1) :])
    if _CREDENTIAL_PATH.search(file.as_posix()) or _CREDENTIAL_DIRECTORY.fullmatch(path_with_root_name):
        return "is in a directory of secrets"
    is_token_list = _TOKEN_LIST_NAME.fullmatch(file.name) and not _VOCABULARY_PATH.search(path_with_root_name)
    is_login_cache = file.name.lower() == "auth.json" and not is_translation_path(relative_path)
    if _CREDENTIAL_FILE_NAME.fullmatch(file.name) or is_token_list or is_login_cache:
        return "is named like a file of secrets"
    return None


def contains_private_key(text: str) -> bool:
    has_key_marker = "PRIVATE KEY" in text or "-Key-File" in text or "AGE-SECRET" in text  # Faster than the regex.
    return has_key_marker and _PRIVATE_KEY.search(text) is not None
