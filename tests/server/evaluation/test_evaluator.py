"""`lexpand eval` on small datasets."""

import pytest
import pytrec_eval

from lexpand import copy
from tests.support.corpus import NOTES
from tests.support.files import write_files, write_json_lines


def write_judgments(dataset_directory, relevant_id_by_query):
    """Write queries whose id is their text, each with one relevant document."""
    queries = [{"_id": query, "text": query} for query in relevant_id_by_query]
    write_json_lines(dataset_directory / "queries.jsonl", queries)
    rows = "".join(f"{query}\t{document_id}\t1\n" for query, document_id in relevant_id_by_query.items())
    write_files(dataset_directory, {"qrels/test.tsv": f"query-id\tcorpus-id\tscore\n{rows}"})


def read_run_scores(run_file, query_id):
    return pytrec_eval.parse_run(run_file.read_text("utf-8").splitlines())[query_id]


@pytest.fixture
def notes_dataset(tmp_path):
    write_json_lines(tmp_path / "corpus.jsonl", NOTES)
    write_judgments(tmp_path, {"cardiac": "health/heart", "dough": "kitchen/bread.md"})
    return tmp_path


@pytest.fixture
def encoded_dataset(notes_dataset, sqlite_notes, collection):
    """`notes_dataset`, with its corpus already encoded in the index that `run_cli` uses."""
    copy(sqlite_notes, collection)
    return notes_dataset


@pytest.fixture
def directory_dataset(tmp_path):
    files = {"src/oven.py": "def bake():\n    pass\n", "road map.md": "# Plans\n\nMore trips."}
    write_files(tmp_path / "corpus", files)
    write_judgments(tmp_path, {"bake": "src/oven.py", "trips": "road map.md"})
    return tmp_path


def test_eval_encodes_corpus_and_compares_default_modes_with_bm25(run_cli, model_name, notes_dataset, tmp_path):
    modes = run_cli("eval", notes_dataset, "--model", model_name, "--runs", tmp_path / "runs", "--json")["modes"]
    assert {mode: summary["ndcg_at_10"] for mode, summary in modes.items()} == {"bm25": 0.5, "splade": 1, "hybrid": 1}
    assert modes["bm25"]["ndcg_quartiles"] == [0.25, 0.5, 0.75]
    comparison = modes["hybrid"]["against_bm25"]
    assert [comparison[field] for field in ("difference", "p_value", "better", "losses")] == [0.5, 1, 1, []]
    assert (tmp_path / "runs/hybrid.trec").read_text("utf-8").startswith("cardiac Q0 health/heart 1 ")


def test_text_report_lists_largest_gains(run_cli, encoded_dataset):
    assert "0.00 → 1.00  cardiac: cardiac" in run_cli("eval", encoded_dataset, "--mode", "hybrid")


def test_rounded_mode_has_scaled_integer_scores(run_cli, encoded_dataset, tmp_path):
    run_cli("eval", encoded_dataset, "--runs", tmp_path, "--mode", "splade", "--mode", "rounded")
    exact_score = read_run_scores(tmp_path / "splade.trec", "cardiac")["health/heart"]
    rounded_score = read_run_scores(tmp_path / "rounded.trec", "cardiac")["health/heart"]
    assert rounded_score.is_integer()
    assert rounded_score == pytest.approx(exact_score * 100 * 100, rel=0.02)


def test_rounded_mode_loses_weights_under_half_at_scale_1(run_cli, encoded_dataset):
    expansions = run_cli("explain", "heart", "health/heart", "--json")["unused_expansions"]
    weak_term = next(expansion["term"] for expansion in expansions if expansion["weight"] < 0.45)
    write_judgments(encoded_dataset, {weak_term: "health/heart"})
    report = run_cli("eval", encoded_dataset, "--mode", "splade", "--mode", "rounded", "--scale", "1", "--json")
    assert (report["modes"]["splade"]["ndcg_at_10"], report["modes"]["rounded"]["ndcg_at_10"]) == (1, 0)


def test_full_splade_mode_expands_query(run_cli, encoded_dataset, tmp_path):
    run_cli("eval", encoded_dataset, "--runs", tmp_path, "--mode", "splade", "--mode", "full-splade")
    inference_free_scores = read_run_scores(tmp_path / "splade.trec", "cardiac")
    full_scores = read_run_scores(tmp_path / "full-splade.trec", "cardiac")
    # The expanded query also has "heart".
    assert full_scores["health/heart"] > 1.5 * inference_free_scores["health/heart"]
    assert max(full_scores, key=full_scores.get) == "health/heart"


def test_eval_rejects_collection_with_unrelated_documents(run_cli, encoded_dataset, collection):
    collection.add([{"id": "unrelated", "text": "a"}])
    assert "has documents that are not in the corpus" in run_cli("eval", encoded_dataset, exit_code=1)


def test_eval_of_directory_corpus_is_repeatable_and_escapes_ids(run_cli, directory_dataset, tmp_path):
    for _ in range(2):
        modes = run_cli("eval", directory_dataset, "--mode", "bm25", "--runs", tmp_path, "--json")["modes"]
        assert modes["bm25"]["ndcg_at_10"] == 1
    assert "trips Q0 road%20map.md 1" in (tmp_path / "bm25.trec").read_text("utf-8")


def test_unknown_split_error_lists_available_splits(run_cli, directory_dataset):
    message = run_cli("eval", directory_dataset, "--split", "dev", exit_code=1)
    assert "split is 'dev'" in message
    assert "one of: test" in message


def test_report_names_relevant_document_missing_from_corpus(run_cli, directory_dataset):
    write_judgments(directory_dataset, {"bake": "oven.py"})
    assert "not in the corpus, such as 'oven.py'" in run_cli("eval", directory_dataset, "--mode", "bm25")
