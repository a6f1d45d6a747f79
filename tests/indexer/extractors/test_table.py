import pytest


@pytest.mark.parametrize("delimiter", ",;\t")
def test_table_is_split_between_rows_with_header_as_heading(collection, index_file, locate_top_hit, delimiter):
    rows = ["Stock", "item,note", *(f"thing{number},In stock. Plenty." for number in range(400)), 'last,"two\nlines"']
    index_file("a.csv", "\r\n".join(rows).replace(",", delimiter))
    heading_path, location = locate_top_hit("last")
    assert heading_path == "item | note"
    assert location.endswith("-404")
    second_passage = collection.get("a.csv", start=2, count=1)
    first_line_number = int(second_passage.location.split()[1].split("-")[0])
    assert second_passage.text.startswith(f"thing{first_line_number - 3} | In stock. Plenty.\n")
