"""The token table in Qdrant: one record per page, and a reference to the current version in the meta point.

The pages of a new version are written first, and one conditional update then switches to them. The meta point's
version only increases, so concurrent writers agree on the winner, and the pages of every lower version can be deleted.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence

from qdrant_client import models

from lexpand.dense.token_table import TokenTableInfo, create_table_version
from lexpand.errors import StaleReadError
from lexpand.storage.qdrant import keys
from lexpand.storage.qdrant.codec import build_record_point
from lexpand.storage.qdrant.conditions import exclude_matches, match_all, match_below, match_value
from lexpand.storage.qdrant.meta import read_meta
from lexpand.storage.qdrant.operations import build_deletion, build_payload_update
from lexpand.storage.qdrant.points import PointsClient
from lexpand.storage.qdrant.schema import META_POINT_ID, Payload, PointKind, compute_record_id


def write_table(points: PointsClient, model_tag: str, info: TokenTableInfo, pages: Iterable[bytes]) -> None:
    points.upsert_points(
        [
            build_record_point(
                PointKind.TABLE_PAGE,
                f"{info.version}/{number}",
                {keys.VERSION: info.version, keys.TABLE_ROWS: b64encode(page).decode()},
            )
            for number, page in enumerate(pages)
        ]
    )
    reference = {
        keys.TOKEN_TABLE: info.model_dump_json(),
        keys.TABLE_MODEL_TAG: model_tag,
        keys.DENSE_WRITE_COUNT_AT_FIT: read_meta(points).dense_write_count,
    }
    _switch_version(points, info.version, reference)


def delete_table(points: PointsClient) -> None:
    """Delete the table, and any whose fit has already started."""
    version = max(create_table_version(), read_meta(points).table_version + 1)
    _switch_version(points, version, {keys.TOKEN_TABLE: ""})


def read_pages(points: PointsClient, version: int, page_numbers: Sequence[int]) -> dict[int, bytes]:
    """Raise `StaleReadError` if another version has replaced `version`."""
    numbers_by_id = {compute_record_id(PointKind.TABLE_PAGE, f"{version}/{number}"): number for number in page_numbers}
    payloads = points.get_payloads(list(numbers_by_id), [keys.TABLE_ROWS])
    if len(payloads) < len(numbers_by_id):
        raise StaleReadError
    return {numbers_by_id[point_id]: b64decode(payload[keys.TABLE_ROWS]) for point_id, payload in payloads.items()}


def _switch_version(points: PointsClient, version: int, reference: Payload) -> None:
    is_newer = models.FieldCondition(key=keys.VERSION, range=models.Range(gte=version))
    meta_filter = match_all(models.HasIdCondition(has_id=[META_POINT_ID]), exclude_matches(is_newer))
    points.apply_operations(build_payload_update(meta_filter, reference | {keys.VERSION: version}))
    is_obsolete = match_below(keys.VERSION, read_meta(points).table_version)
    points.apply_operations(build_deletion(match_all(match_value(keys.KIND, PointKind.TABLE_PAGE), is_obsolete)))
