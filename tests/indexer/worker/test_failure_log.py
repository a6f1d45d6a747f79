from contextlib import suppress

from lexpand_indexer.worker.failure_log import FailureLog


def record_failure(failure_log, text):
    with suppress(RuntimeError), failure_log.record_attempt([text]):
        raise RuntimeError


def test_failure_log_keeps_its_stored_format(tmp_path):
    with FailureLog.open(tmp_path, "rev") as failure_log:
        record_failure(failure_log, "a")
        record_failure(failure_log, "a")
    assert (tmp_path / "suspects-0.txt").read_text("ascii").splitlines() == ["65527c080ce28d88"] * 2


def test_failure_count_persists_per_model_revision(tmp_path):
    with FailureLog.open(tmp_path, "first") as failure_log:
        record_failure(failure_log, "text")
    with FailureLog.open(tmp_path, "first") as failure_log:
        assert failure_log.get_failure_count("text") == 1
    with FailureLog.open(tmp_path, "second") as failure_log:
        assert failure_log.get_failure_count("text") == 0


def test_successful_attempt_resets_failure_count(tmp_path):
    with FailureLog.open(tmp_path, "rev") as failure_log:
        record_failure(failure_log, "text")
        with failure_log.record_attempt(["text"]):
            assert failure_log.get_failure_count("text") == 2
        assert failure_log.get_failure_count("text") == 0
