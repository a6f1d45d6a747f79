import json


def test_notebook_includes_text_output_and_omits_images(collection, index_file, locate_top_hit):
    outputs = [
        {"output_type": "display_data", "data": {"image/png": "QUJD" * 5000, "text/plain": ["<Figure>"]}},
        {"output_type": "stream", "text": ["\x1b[31mstone\n"]},
        {"output_type": "error", "ename": "KeyError", "evalue": "'cloud'", "traceback": []},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Study\n", "Text.\n", "## Load\n", "Text."]},
        {"cell_type": "code", "source": [], "outputs": []},
        {"cell_type": "code", "source": "# not a heading\nriver()", "outputs": outputs},
    ]
    index_file("a.ipynb", json.dumps({"cells": cells}))
    assert locate_top_hit("river") == locate_top_hit("stone") == locate_top_hit("cloud") == ("Study > Load", "cell 3")
    assert "QUJD" not in collection.get("a.ipynb").text
