"""Credentials without a key: provider tokens, and values in URLs, headers, commands and calls."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lexpand_indexer.redaction.source import Source, Span
from lexpand_indexer.redaction.values import Strength, measure_strength

_PROVIDER_PREFIXES = frozendict(
    {
        "Anthropic, OpenAI": r"sk-",
        "Atlassian": r"ATATT3",
        "DigitalOcean": r"do[opr]_v1_",
        "Docker Hub": r"dckr_pat_",
        "Doppler": r"dp\.(?:pt|st|sa)\.",
        "GitHub": r"gh[pousr]_|github_pat_",
        "GitLab": r"gl(?:pat|rt|dt|ptt|cbt)-",
        "Google": r"AIza|GOCSPX-|ya29\.|1//0",
        "Grafana": r"glsa_|glc_",
        "Groq, xAI, Perplexity, Replicate": r"gsk_|xai-|pplx-|r8_",
        "HashiCorp Vault": r"hv[sbr]\.",
        "Hugging Face": r"hf_",
        "LangSmith, Linear, Notion, Postman": r"lsv2_(?:pt|sk)_|lin_api_|ntn_|PMAK-",
        "npm, PyPI, RubyGems": r"npm_|pypi-AgE|rubygems_",
        "Sentry, Supabase, Tailscale": r"sntry[su]_|sbp_|sb_secret_|tskey-",
        "Shopify, Square": r"shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-",
        "Slack": r"xox[abeprs]-|xapp-",
        "Stripe": r"[sr]k_(?:live|test)_|whsec_",
    }
)
_PROVIDER_TOKEN = re.compile(
    rf"""(?<![A-Za-z0-9_+-])(?:
      (?:{"|".join(_PROVIDER_PREFIXES.values())})(?P<body>[\w-]{{20,}}+)(?:\.[\w-]{{20,}}+)*+=*+
    | (?:AKIA|ASIA)[A-Z0-9]{{16}}\b                     # AWS access key id
    | dapi[0-9a-f]{{32}}\b | key-[0-9a-f]{{32}}\b       # Databricks, Mailgun
    | SG\.[\w-]{{20,24}}+\.[\w-]{{40,}}+                # SendGrid
    | \d{{8,10}}:AA[\w-]{{33}}                          # Telegram
    | eyJ[\w-]{{10,}}+(?:\.[\w-]*+){{2,4}}              # JSON Web Token
    | LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJ|BFQyBQUklW|BPUEVOU1NI)[\w+/=]*+  # A PEM private key in base64
    )""",
    re.VERBOSE | re.ASCII,
)
# Only a run of token characters can hold a token. `bytes.find` locates one much faster than a regular expression.
_TOKEN_CHARACTER_MASK = bytes(re.match(rb"[\w+/=.:-]", bytes([byte])) is not None for byte in range(256))
_MIN_TOKEN_RUN = b"\1" * 20
_IDENTIFIER = re.compile(r"(?:[a-z]+\d{0,3}[_-]?)++|(?:[A-Z]?[a-z]{2,}+)++|.*(?:[xX]{6}|0{12}).*")


class _Rule(NamedTuple):
    """`pattern` matches `Source.lowercase`, if that contains `keyword`. Its last matched group is the value."""

    keyword: str
    pattern: re.Pattern[str]
    min_strength: Strength


_ARGUMENT = r"""(?:"([^"\n]++)"|'([^'\n]++)'|([^\s"'`]{1,256}+))"""
_STRING = r"""(?:"([^"\n]++)"|'([^'\n]++)')"""
_PARAMETER = r"""(?:["'][^"'\n]{0,200}+["']|\$?\w{1,40}+), ?"""
_CREDENTIAL_NAME = r"[\w.-]{0,60}(?:password|secret|token|api_key)\b"
_OPTIONS = r"(?:[^\n|;&]|\\\n){0,200}?"
_HEADER_VALUE = r"([\w.~+/:|-]++=*+)(?![\w({\[=$\"']\w|\*)"
_RULES = [
    _Rule(keyword, re.compile(pattern), min_strength)
    for keyword, pattern, min_strength in (
        ("://", r"""://[^\s:/"'<>]{0,100}+:(?!\d{1,5}[/?])([^\s/"'<>`]{1,256})@(?=[\w\[${<%(/])""", Strength.LITERAL),
        ("://", r"""://[\w.-]{1,64}+:(?!\d{1,5}\b)([\w+=/]{1,128}+)@\w""", Strength.MIXED),
        ("://", r"://([\w-]{16,256}+):?(?:x-oauth-basic)?@", Strength.RANDOM),
        ("@tcp(", r"\w:([^\s:\"'`]{1,128})@tcp\(", Strength.LITERAL),
        ("jdbc:oracle", r"jdbc:oracle:\w{1,9}:\w{1,64}+/([^\s@]{1,128}+)@", Strength.LITERAL),
        ("hooks.slack.com", r"hooks\.slack\.com/\w{1,20}/([\w/]++)", Strength.RANDOM),
        ("/api/webhooks/", r"/api/webhooks/\d{1,30}+/([\w-]++)", Strength.RANDOM),
        ("api.telegram.org", r"api\.telegram\.org/bot([\w:-]++)", Strength.RANDOM),
        (
            "authorization",
            rf"""authorization(?! \w)[\]"'\\`:=>, \t]{{1,20}}+(?:bearer|basic|token|apikey|bot) {_HEADER_VALUE}""",
            Strength.LITERAL,
        ),
        (
            "authorization",
            r"""authorization[\]"'\\`:=>, \t]{1,20}+(?:[\w-]{1,20}+ )?([\w.~+/-]++=*+)""",
            Strength.RANDOM,
        ),
        ("bearer ", rf"bearer {_HEADER_VALUE}", Strength.MIXED),
        ("basic ", rf"basic {_HEADER_VALUE}", Strength.RANDOM),
        ("cookie:", r"""cookie: [\w.-]{1,40}+=([^\n"'`]{1,4096}+)""", Strength.RANDOM),
        ("sess", r"""sess(?:ion)?_?(?:id)?=([\w%.:-]++)""", Strength.RANDOM),
        (
            "curl ",
            rf"""curl(?={_OPTIONS} (?:-u ?|--user[ =])["']?[^\s:]{{0,100}}+:([^\s"'`]{{1,256}}+))""",
            Strength.LITERAL,
        ),
        ("mysql", rf"mysql(?:dump|admin)?(?= ){_OPTIONS} -p{_ARGUMENT}", Strength.LITERAL),
        ("sshpass", rf"sshpass -p ?{_ARGUMENT}", Strength.LITERAL),
        (" login ", rf" login(?= -){_OPTIONS} -p {_ARGUMENT}", Strength.LITERAL),
        ("mongo", rf"mongo(?:sh|dump|restore)?(?= -){_OPTIONS} -p {_ARGUMENT}", Strength.MIXED),
        ("sqlcmd", rf"sqlcmd(?= ){_OPTIONS} -p {_ARGUMENT}", Strength.LITERAL),
        ("redis-cli", rf"redis-cli(?= ){_OPTIONS} -a {_ARGUMENT}", Strength.LITERAL),
        (
            "htpasswd ",
            rf"htpasswd -\w{{0,5}}b\w{{0,5}}(?: [\w./-]{{1,80}}+){{1,2}} {_ARGUMENT}(?=\n)",
            Strength.LITERAL,
        ),
        ("value", rf"""value"?: ?{_ARGUMENT},?\s{{0,40}}+"?name"?: ?"?{_CREDENTIAL_NAME}""", Strength.LITERAL),
        ("chpasswd", r"""echo ["']?\w{1,40}+:([^\s"']{1,256}+)["']? ?\| ?(?:sudo )?chpasswd""", Strength.LITERAL),
        ("-stdin", rf"echo (?:-n )?{_ARGUMENT} ?\|{_OPTIONS}--password-stdin", Strength.LITERAL),
        (" pass:", rf"-pass\w{{0,4}} pass:{_ARGUMENT}", Strength.LITERAL),
        ("-securestring", rf"convertto-securestring (?:-\w{{1,20}} ){{0,3}}{_STRING}", Strength.LITERAL),
        (
            "machine ",
            rf"machine \S{{1,100}}+\s{{1,9}}login \S{{1,100}}+\s{{1,9}}password {_ARGUMENT}",
            Strength.LITERAL,
        ),
        ("={", r"; ?(?:pwd|password)=\{([^{};\n]{0,99}+;[^{}\n]{0,99}+)\}", Strength.LITERAL),
        ("pdo(", rf"pdo\((?:{_PARAMETER}){{2}}{_STRING}", Strength.LITERAL),
        ("mysqli", rf"mysqli(?:_connect)?\((?:{_PARAMETER}){{2}}{_STRING}", Strength.LITERAL),
        ("credential", rf"credentials?\({_PARAMETER}{_STRING}\)", Strength.LITERAL),
        ("identified ", rf"identified (?:with \w{{1,40}}+ )?by {_STRING}", Strength.LITERAL),
        ("with ", rf"with (?:login |encrypted )*+password {_STRING}", Strength.LITERAL),
        ("auth", rf"auth(?: ?= ?)?\((?=[\"']|\$?user){_PARAMETER}{_STRING}\)", Strength.LITERAL),
        ("login(", rf"login\((?=[\"']){_PARAMETER}{_STRING}\)", Strength.LITERAL),
        ("login(", rf"login\({_PARAMETER}{_STRING}\)", Strength.MIXED),
        ("jdbc:", rf"""jdbc:[^"\s]{{1,200}}+",\s{{0,40}}+"\w{{1,64}}+",\s{{0,40}}+{_STRING}\)""", Strength.LITERAL),
    )
]


def find_provider_tokens(source: Source) -> Iterator[Span]:
    mask = source.lowercase.encode().translate(_TOKEN_CHARACTER_MASK) + b"\0"
    end = 0
    while (start := mask.find(_MIN_TOKEN_RUN, end)) >= 0:
        end = mask.find(0, start)
        for token in _PROVIDER_TOKEN.finditer(source.text, start, end):
            is_identifier = token["body"] and _IDENTIFIER.fullmatch(token["body"])
            if not is_identifier and measure_strength(token[0]) > Strength.NONE:
                yield token.span()


def find_values_by_context(source: Source) -> Iterator[Span]:
    for keyword, pattern, min_strength in _RULES:
        if keyword in source.lowercase:
            for match in pattern.finditer(source.lowercase):
                start, end = match.span(match.lastindex or 0)
                if measure_strength(source.text[start:end]) >= min_strength:
                    yield start, end
