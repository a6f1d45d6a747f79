from tests.support.backends import ON_EVERY_BACKEND


@ON_EVERY_BACKEND
def test_add_counts_each_version_of_repeated_id_and_stores_last(collection):
    collection.add([{"id": "stored", "text": "river"}])
    versions = [("stored", "river"), ("new", "first"), ("new", "second"), ("new", "second"), ("stored", "stone")]
    result = collection.add({"id": document_id, "text": text} for document_id, text in versions)
    assert (result.added, result.updated, result.unchanged) == (1, 2, 2)
    assert (collection.get("new").text, collection.get("stored").text) == ("second", "stone")


def test_add_reports_running_counts_after_each_batch(collection, monkeypatch):
    monkeypatch.setattr("lexpand.utils.batching.MAX_BATCH_ITEM_COUNT", 2)
    reports = []
    collection.add(({"id": str(number), "text": "river"} for number in range(5)), reports.append)
    assert [report.added for report in reports] == [2, 4, 5]
