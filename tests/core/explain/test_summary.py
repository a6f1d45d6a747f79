from tests.support.backends import ON_EVERY_BACKEND
from tests.support.models import encode_pending

pytestmark = ON_EVERY_BACKEND


def test_summary_names_present_added_and_missing_words(notes):
    summary = notes.explain("cardiac attack zebra", "health/heart").summary
    assert 'The passage has "attack".' in summary
    assert 'was added because of "heart"' in summary
    assert 'It lacks "zebra".' in summary


def test_summary_names_ignored_stop_words(idf_notes):
    explanation = idf_notes.explain("The attack of the heart, in IT", "health/heart")
    assert explanation.bm25.stop_words == explanation.splade.stop_words == ["the", "of", "in"]
    assert 'The search ignored the stop words "the", "of", "in".' in explanation.summary
    assert "SPLADE ignored the stop word" in idf_notes.explain('"the patient"', "health/visit").summary
    assert "ignored" not in idf_notes.explain("the", "health/visit").summary


def test_summary_reports_no_match(notes):
    explanation = notes.explain("zebra", "kitchen/bread.md")
    assert (explanation.rank, explanation.score) == (None, 0)
    assert explanation.summary.startswith("No match")


def test_summary_reports_exclusion_by_filter(notes):
    summary = notes.explain("dough", "kitchen/bread.md", path="ops/").summary
    assert summary.startswith("Not returned: it matches, but its document does not pass the filter.")


def test_summary_distinguishes_low_rank_from_exclusion_by_filter(collection):
    collection.add({"id": f"a/{number}", "text": f"river {number}"} for number in range(100))
    collection.add([{"id": "a/long", "text": "A river. " + "Plain filler words. " * 300}])
    assert "is not in any retriever's top 100" in collection.explain("river", "a/long", path="a/").summary
    assert "No other passage" in collection.explain("zebra", "a/long").summary
    assert "No other passage" not in collection.explain("river", "a/long##2").summary


def test_summary_lists_partly_matched_word_as_missing(collection):
    collection.add([{"id": "a", "text": "The user was snoring while parking."}])
    encode_pending(collection)
    assert 'has "user". It lacks "loaduserrow"' in collection.explain("loadUserRow", "a").summary
    assert 'It lacks "snorkeling"' in collection.explain("snorkeling", "a", mode="splade").summary
