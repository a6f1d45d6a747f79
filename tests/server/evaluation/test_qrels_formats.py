"""Reading relevance judgments."""

import pytest

from lexpand_server.evaluation.dataset import JudgedQuery, read_judged_queries
from tests.support.files import write_files


@pytest.mark.parametrize(
    "qrels_text",
    [
        pytest.param("q\td\t2\n", id="no header"),
        pytest.param("qid\tdoc\tgrade\r\nq\td\t2.0\t\r\n\t\t\r\n", id="custom header and empty cells"),
        pytest.param('"query-id"\t"corpus-id"\t"score"\n"q"\t"d"\t"2"\n', id="quoted"),
        pytest.param("Judgements\n\nScore;Remarks;corpus_id;query_id\n2;;d;q\n", id="preamble and reordered columns"),
    ],
)
def test_read_judged_queries_accepts_spreadsheet_variants(tmp_path, qrels_text):
    write_files(tmp_path, {"qrels/test.tsv": qrels_text, "queries.jsonl": '{"_id": "q", "text": "river"}'})
    assert read_judged_queries(tmp_path, "test") == [JudgedQuery("q", "river", {"d": 2})]


@pytest.mark.parametrize(
    ("qrels_text", "expected_message"),
    [
        ("q\td\t1\nq\te\tN/A", "line 2 has the score 'N/A'"),
        ("q\td\t0.5", "must be an integer"),
        ("q\t0\td\t1", "line 1 is not"),
    ],
)
def test_eval_names_invalid_judgment(run_cli, tmp_path, qrels_text, expected_message):
    write_files(tmp_path, {"qrels/test.tsv": qrels_text})
    assert expected_message in run_cli("eval", tmp_path, exit_code=1)
