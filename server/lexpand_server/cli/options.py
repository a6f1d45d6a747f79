"""The options that several commands share, and the converters of argument values."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from lexpand.schema import FusionMethod
from lexpand_server.cli.settings import CliSettings


def add_collection_options(parser: ArgumentParser, settings: CliSettings) -> None:
    """Add --index, --collection, --model and --dense-model, which every command has."""
    index_help = "an index directory or a Qdrant URL (default: this project's index, in your data directory)"
    _add_setting(parser, settings, "index", "DIR|URL", index_help, validate_not_empty)
    _add_setting(parser, settings, "collection", "NAME", "the collection (default: %(default)s)")
    _add_setting(
        parser, settings, "model", "NAME|DIR", "a SPLADE model's hub name or directory (default: the collection's)"
    )
    dense_help = "a sentence-transformers model, or none for no dense retrieval (default: the collection's)"
    _add_setting(parser, settings, "dense_model", "NAME|DIR|none", dense_help)


def add_language_option(parser: ArgumentParser, settings: CliSettings) -> None:
    help_text = "the stemming language of a new collection, such as german (default: english)"
    _add_setting(parser, settings, "language", "NAME", help_text)


def add_fusion_option(parser: ArgumentParser, settings: CliSettings) -> None:
    help_text = "fuse the retrievers' results by rank or by score (default: %(default)s)"
    _add_setting(parser, settings, "fusion", "|".join(get_args(FusionMethod)), help_text, _validate_fusion)


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the result as JSON")


def add_root_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--root",
        dest="root_directories",
        metavar="DIR",
        type=lambda path: parse_path(os.path.expanduser(path)),  # No shell expands ~ in a client's configuration.
        action="append",
        default=[],
        help="a directory to index and watch; tools read no file outside the roots (default: the project's directory)",
    )


def validate_not_empty(value: str) -> str:
    """Reject the empty argument of an unset shell variable, which would select the working directory or a default."""
    if not value:
        raise ArgumentTypeError('the value is empty; check your shell variables, or use "." for the working directory')
    return value


def parse_path(value: str) -> Path:
    return Path(validate_not_empty(value))


def _add_setting(
    parser: ArgumentParser,
    settings: CliSettings,
    name: str,
    metavar: str,
    help_text: str,
    convert: Callable[[str], str] = str,
) -> None:
    """Add an option whose default is the field `name` of `settings`. argparse applies `convert` to that too."""
    variable = CliSettings.model_fields[name].validation_alias
    default = getattr(settings, name)
    parser.add_argument(
        f"--{name.replace('_', '-')}",
        metavar=metavar,
        type=convert,
        default=default,
        help=f"{help_text}; also {variable}",
    )


def _validate_fusion(value: str) -> str:
    """Replace `choices`, which argparse does not check for a default."""
    if value not in get_args(FusionMethod):
        raise ArgumentTypeError(f"the value is {value!r}; choose one of: {', '.join(get_args(FusionMethod))}")
    return value
