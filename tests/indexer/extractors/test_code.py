import json

import pytest

LONG_MAPPING = {f"option{number}": "some value" for number in range(130)} | {"last": "café\nriver"}
# Replaces PAD, so that the class is large enough to be split, and byte offsets differ from character offsets.
PADDING = "é" * 400
# Lines 5 to 8 of each source are the definition of `close`, with its annotations. It contains "river".
SOURCES = {
    "a.py": "class Pool:\n  def open(self):\n    return 'PAD'\n\n  # Why.\n  @retry\n  def close(self):\n    river()\n",
    "a.js": "class Pool {\n  open() {\n    'PAD' }\n\n  // Why.\n  close = () => {\n    river()\n  }\n}\n",
    "a.ts": "export class Pool {\n  open() {\n    'PAD' }\n\n  // Why.\n  close(): void {\n    river()\n  } }\n",
    "a.tsx": "export const Open = () => {\n  'PAD'\n}\n\n// Why.\nexport const close = () => (\n  <river/>\n)\n",
    "a.go": "package a\ntype Pool struct {\n a int `PAD` }\n\n// Why.\nfunc (p *Pool) close() {\n river()\n}\n",
    "a.rs": 'impl<T> Pool<T> {\n  fn open() {\n    "PAD"; }\n\n  #[inline]\n  fn close() {\n    river()\n  } }\n',
    "a.java": 'class Pool {\n  Pool() {\n    f("PAD"); }\n\n  /** Why. */\n  void close() {\n    river();\n  } }\n',
    "a.kt": 'class Pool {\n  fun open() {\n    f("PAD") }\n\n  // Why.\n  fun close() {\n    river()\n  }\n}\n',
    "a.scala": 'object Pool {\n  def open() = {\n    "PAD" }\n\n  // Why.\n  def close() = {\n    river()\n  } }\n',
    "a.c": 'int open(void) {\n  f("PAD");\n}\n\n/* Why. */\nstatic char *close(int a) {\n  river();\n}\n',
    "a.cpp": 'namespace n {\nint open() {\n  f("PAD"); }\n\ntemplate <class T>\nT& close() {\n  river();\n} }\n',
    "a.cs": 'namespace N; class Pool {\n  Pool() {\n    F("PAD"); }\n\n  // Why.\n  void close() {\n  river();\n} }\n',
    "a.swift": 'struct Pool {\n  func open() {\n    f("PAD") }\n\n  // Why.\n  func close() {\n    river()\n  }\n}\n',
    "a.rb": "class Pool\n  def open\n    'PAD'; end\n\n  # Why.\n  def self.close\n    river\n  end; end\n",
    "a.php": "<?php class Pool {\n  function open() {\n 'PAD'; }\n\n  // Why.\n  function close() {\n river();\n} }\n",
    "a.sh": "open() {\n  echo PAD\n}\n\n# Why.\nclose() {\n  river\n}\n",
    "a.ex": 'defmodule Pool do\n  def open do\n    "PAD" end\n\n  # Why.\n  defp close(a) do\n    river()\n  end end\n',
    "a.lua": "function open()\n  f('PAD')\nend\n\n-- Why.\nlocal function close()\n  river()\nend\n",
    "a.sql": "CREATE TABLE open (\n  a TEXT DEFAULT 'PAD'\n);\n\n-- Why.\ncreate table close (\n  river INT\n);\n",
}
# The heading path of `close`, where it is not nested in `Pool`.
TOP_LEVEL_SYMBOLS = dict.fromkeys(("a.tsx", "a.c", "a.cpp", "a.sh", "a.lua", "a.sql"), "close") | {"a.go": "Pool.close"}


@pytest.mark.parametrize("file_name", SOURCES)
def test_code_is_split_at_definitions_and_indexed_with_path_and_symbol(index_file, locate_top_hit, file_name):
    source = SOURCES[file_name]
    index_file(f"network/{file_name}", source.replace("PAD", PADDING))
    expected_heading_path = TOP_LEVEL_SYMBOLS.get(file_name, "Pool > close")
    expected_location = "lines 5-9" if source.endswith("  }\n}\n") else "lines 5-8"
    assert locate_top_hit("network river") == (expected_heading_path, expected_location)
    assert locate_top_hit("network") is not None


def test_definition_section_ends_at_next_statement(index_file, locate_top_hit):
    source = "import os\n\ndef one():\n    pass  # stone\n\nif __name__ == '__main__':\n    print(river())\n"
    index_file("a.py", source)
    assert locate_top_hit("stone") == ("one", "lines 3-4")
    assert locate_top_hit("river") == ("", "lines 6-7")


def test_json_keys_form_heading_path(index_file, locate_top_hit):
    value = {"name": "x", "server": {"proxy": LONG_MAPPING}, "after": "stone " * 9}
    index_file("a.json", json.dumps(value, indent=1))
    heading_paths = [locate_top_hit(query)[0] for query in ("river", "café", "stone")]
    assert heading_paths == ["server > proxy", "server > proxy", ""]


def test_json_escapes_are_decoded(index_file, locate_top_hit):
    index_file("a.jsonl", r'{"a": "\u001b[32mwheel\u0000\u003cwinter\u003e\ud83d"}')
    assert locate_top_hit("wheel") == locate_top_hit("winter") == ("", "line 1")


def test_yaml_keys_form_heading_path(index_file, locate_top_hit):
    entries = "".join(f"    {key}: a value\n" for key in LONG_MAPPING)
    index_file("a.yaml", f"name: x\njobs:\n  test:\n{entries}    run: cloud\n")
    heading_path, _ = locate_top_hit("cloud")
    assert heading_path == "jobs > test"
