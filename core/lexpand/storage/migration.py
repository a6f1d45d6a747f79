"""Format versions and migrations.

Each backend has a `MIGRATIONS` table that maps a format version to the function that upgrades it by one version.
Opening a collection applies the functions that `plan_migrations` returns.
"""

from collections.abc import Mapping

from lexpand.errors import UnsupportedFormatError


def plan_migrations[T](
    location: object, stored_version: int, current_version: int, migrations: Mapping[int, T]
) -> dict[int, T]:
    """Return the migrations from `stored_version` to `current_version` in order, each under its source version.

    Raises:
        UnsupportedFormatError: The stored format is newer, or one of the steps has no migration.
    """
    versions = range(stored_version, current_version)
    if stored_version > current_version or any(version not in migrations for version in versions):
        raise _create_format_error(location, stored_version, current_version)
    return {version: migrations[version] for version in versions}


def check_format_version(location: object, stored_version: int, current_version: int) -> None:
    """Reject an open collection whose format has changed, because a later release has migrated it."""
    if stored_version != current_version:
        raise _create_format_error(location, stored_version, current_version)


def _create_format_error(location: object, stored_version: int, current_version: int) -> UnsupportedFormatError:
    fix = "Upgrade Lexpand." if stored_version > current_version else "Move it away, and index again."
    return UnsupportedFormatError(
        f"{location} has format {stored_version}, and this release of Lexpand reads format {current_version}. {fix}"
    )
