"""Migrations of the stored format."""

from collections.abc import Callable

from qdrant_client import models

from lexpand.storage.migration import plan_migrations
from lexpand.storage.qdrant import keys, schema
from lexpand.storage.qdrant.conditions import IS_STAGED, IS_VISIBLE, match_all, match_any
from lexpand.storage.qdrant.operations import build_meta_update, build_payload_update
from lexpand.storage.qdrant.points import PointsClient


def add_dense_tags(points: PointsClient) -> None:
    """Mark the passages of format 3 as lacking a dense vector. SPLADE vectors are kept, and no model is requested."""
    points.create_payload_index(keys.DENSE_MODEL_TAG, schema.PAYLOAD_INDEXES[keys.DENSE_MODEL_TAG])
    lacks_tag = models.IsEmptyCondition(is_empty=models.PayloadField(key=keys.DENSE_MODEL_TAG))
    point_filter = match_all(match_any(IS_VISIBLE, IS_STAGED), lacks_tag)
    points.apply_operations(build_payload_update(point_filter, {keys.DENSE_MODEL_TAG: schema.UNENCODED_TAG}))


# Each function upgrades a collection from the version in its key to the next. Qdrant has no transactions or locks, so
# a function must be idempotent: it runs again after an interruption, and several processes can run it at once.
MIGRATIONS: dict[int, Callable[[PointsClient], None]] = {3: add_dense_tags}


def migrate_collection(points: PointsClient, stored_version: int) -> None:
    """Upgrade a collection to `FORMAT_VERSION`. The version is stored after each step, so that a retry resumes there.

    Raises:
        UnsupportedFormatError: `stored_version` is newer, or a step has no migration. Nothing is modified.
    """
    migrations = plan_migrations(points.collection_name, stored_version, schema.FORMAT_VERSION, MIGRATIONS)
    for source_version, migrate in migrations.items():
        migrate(points)
        points.apply_operations(build_meta_update({keys.FORMAT_VERSION: source_version + 1}))
