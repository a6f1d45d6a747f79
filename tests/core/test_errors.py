import pytest

import lexpand
from lexpand import Collection, InvalidArgumentError, LexpandError, errors, limits


def test_long_message_is_truncated_and_keeps_its_fix(tmp_path):
    with pytest.raises(InvalidArgumentError, match="must be one of: rrf, score") as raised:
        Collection.open(tmp_path, fusion="a" * 1_000_000)
    assert len(str(raised.value)) == limits.MAX_ERROR_CHARS


def test_message_escapes_lone_surrogate():
    assert str(LexpandError("a\udcff")) == "a\\udcff"


def test_package_exports_every_error_that_callers_can_handle():
    error_names = {name for name, value in vars(errors).items() if isinstance(value, type)}
    assert error_names - set(lexpand.__all__) == {"StaleReadError"}
    assert all(issubclass(getattr(errors, name), LexpandError) for name in error_names)
