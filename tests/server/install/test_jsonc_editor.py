"""Editing JSON as text."""

import json

from hypothesis import given
from hypothesis import strategies as st

from lexpand_server.install.jsonc_editor import set_jsonc_value

KEYS = st.sampled_from(["a", "b", "é"])
VALUES = st.recursive(st.text(max_size=4) | st.integers(), lambda items: st.lists(items) | st.dictionaries(KEYS, items))


@given(st.dictionaries(KEYS, st.dictionaries(KEYS, VALUES)), KEYS, KEYS, VALUES, st.sampled_from([None, 2]))
def test_set_jsonc_value_changes_no_other_value(config, outer_key, inner_key, value, indent):
    new_text = set_jsonc_value(json.dumps(config, indent=indent, ensure_ascii=False), (outer_key, inner_key), value)
    config.setdefault(outer_key, {})[inner_key] = value
    assert json.loads(new_text) == config
