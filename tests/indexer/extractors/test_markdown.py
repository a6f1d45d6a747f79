import pytest

from tests.support.models import encode_pending

MARKDOWN = """\
---
title: Handbook
---
# Café
Welcome.

## Network

### The [proxy](x.md) `port`
river

```sh
# not a heading
stone
```

Storage
-------
cloud ![](data:image/png;base64,{})
""".format("QUJD" * 50)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_markdown_sections_are_independent_of_encoding_and_newline(
    collection, index_file, locate_top_hit, encoding, newline
):
    index_file("a.md", MARKDOWN.replace("\n", newline).encode(encoding))
    expected_network_hit = ("Handbook > Café > Network > The proxy port", "lines 7-15")
    assert locate_top_hit("river") == locate_top_hit("stone") == expected_network_hit
    assert locate_top_hit("cloud") == ("Handbook > Café > Storage", "lines 17-19")
    assert collection.get("a.md").text == MARKDOWN.replace("QUJD", "")


def test_heading_path_is_indexed_for_bm25_and_splade(collection, index_file):
    index_file("a.md", "# Bread\n\n## Heart\n\n" + "Some filler here.\n\n" * 300 + "zeppelin\n\n## Other\n\nattack")
    encode_pending(collection)

    hits = collection.search("heart", 20, mode="bm25").hits
    (last_passage_hit,) = [hit for hit in hits if hit.location.endswith("-605")]
    assert last_passage_hit.trail == "Bread > Heart"
    assert "Heart" not in last_passage_hit.snippet

    (other_section_hit,) = collection.search("attack", mode="bm25").hits
    explanation = collection.explain("toast", other_section_hit.id)
    source_span = explanation.splade.terms[0].place
    assert source_span.field == "trail"
    assert explanation.trail[source_span.start : source_span.end] == "Bread"
