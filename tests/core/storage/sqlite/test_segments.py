from lexpand.storage.sqlite import merge_policy, scorer
from tests.support.corpus import WORDS, generate_documents
from tests.support.models import encode_pending


def test_results_do_not_depend_on_segment_boundaries(collection, index_location, monkeypatch):
    def run_queries():
        queries = [" ".join(WORDS[start : start + 3]) for start in range(15)] + ['"heart attack" river']
        return [collection.search(query, 20, path=path) for query in queries for path in (None, "doc1")]

    with monkeypatch.context() as patch:
        patch.setattr(merge_policy, "MAX_SEGMENT_SIZE", 50)
        patch.setattr(scorer, "_MAX_BLOCK_SIZE", 120)
        collection.add(generate_documents(900, max_words=4))
        collection.add(generate_documents(40, seed=1))
        collection.delete([f"doc{number}" for number in range(0, 900, 9)])
        encode_pending(collection)
        results_of_many_segments = run_queries()
    assert len(list(index_location.glob("*/*.postings"))) > 30

    # With an empty queue, this write merges each field's segments.
    collection.store.write_vectors(collection.store.get_state().splade.active_model, {})
    assert len(list(index_location.glob("*/*.postings"))) == 2
    assert run_queries() == results_of_many_segments
    assert collection.status().documents == 800
