"""Fusion in a collection with several scripts, of which only the multilingual dense model reads all."""

from lexpand.ranking_config import RankingConfig
from lexpand.search.fusion import RankedList, normalize_ranking
from lexpand.storage.protocols import SearchReader
from lexpand.storage.records import CollectionState, StoredPassage
from lexpand.subwords import find_dominant_script

# Only this many dense candidates are read. Lower ones would not reach the top with a second contribution either.
_MAX_CHECKED_PASSAGES = 10


def is_read_only_by_dense_model(stored_passage: StoredPassage, state: CollectionState) -> bool:
    splade_model, dense_model = state.splade.active_model, state.dense.active_model
    if not (splade_model and dense_model):
        return False
    return find_dominant_script([stored_passage.passage.text]) in dense_model.scripts - splade_model.scripts


def impute_foreign_ranks(
    reader: SearchReader, dense: RankedList, splade: RankedList, config: RankingConfig
) -> RankedList:
    """Insert the passages that SPLADE cannot read into its ranking, each at its dense rank.

    With a single contribution, the right Korean note for an English query would lose to any weak English match.
    """
    dense_model = reader.state.dense.active_model
    if not (dense_model and dense_model.is_multilingual):
        return splade
    top_row_ids, row_ids = dense.row_ids[:_MAX_CHECKED_PASSAGES], list(splade.row_ids)
    for index, (row_id, stored_passage) in enumerate(zip(top_row_ids, reader.get_passages(top_row_ids), strict=True)):
        if row_id not in row_ids[:index] and is_read_only_by_dense_model(stored_passage, reader.state):
            row_ids[index:] = [row_id, *(other_row_id for other_row_id in row_ids[index:] if other_row_id != row_id)]
    return normalize_ranking(row_ids[: config.candidate_count], (), splade.weight, config)
