import pytest

PAGE = """\
<!doctype html><meta charset="{}"><title>Menu</title>
<style>p {{ color: red }}</style><script>let hidden = "<h1>no</h1>"</script>
<h1>Menu</h1><p>Caf&eacute; cr<b>è</b>me
<h2>Prices <a href="#">#</a></h2>
<table><tr><th>Item<th>Cost
<tr><td>river<td>7</table>
<!-- comment -->
<h2>Code</h2><pre>if x:
    stone</pre>
"""


@pytest.mark.parametrize(("charset", "encoding"), [("utf-8", "utf-8"), ("iso-8859-1", "cp1252"), ("utf-8", "utf-16")])
def test_html_rendered_text_is_located_by_source_lines(collection, index_file, locate_top_hit, charset, encoding):
    index_file("a.html", PAGE.format(charset).encode(encoding))
    assert locate_top_hit("river") == ("Menu > Prices", "lines 4-6")
    assert locate_top_hit("stone") == ("Menu > Code", "lines 8-9")
    excerpt = collection.get("a.html")
    assert excerpt.title == "Menu"
    assert (
        excerpt.text == "Menu\n\nMenu\n\nCafé crème\n\nPrices #\n\nItem | Cost\nriver | 7\n\nCode\n\nif x:\n    stone"
    )


def test_html_separates_adjacent_elements_and_omits_svg_titles(index_file, locate_top_hit):
    heading = "<h2><p>C#<svg><title>icon</title></svg></p></h2>"
    index_file("a.html", f"<nav><a>Home</a><a>river</a></nav>{heading}<svg><text>stone</text></svg>")
    assert locate_top_hit("river") == ("", "line 1")
    assert locate_top_hit("stone") == ("C#", "line 1")
    assert locate_top_hit("icon") is None
