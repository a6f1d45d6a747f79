from tests.support.files import write_files


def test_rst_sections_are_located_and_include_directive_is_disabled(index_file, locate_top_hit, tmp_path):
    write_files(tmp_path, {"outside.rst": "Leaked\n------\n"})
    text = f"=====\nGuide\n=====\n\nriver\u2028\n\n.. include:: {tmp_path}/outside.rst\n\n"
    text += ":mod:`net`\n----------\n\nstone\n"
    index_file("a.rst", text)
    assert locate_top_hit("river") == ("", "lines 1-7")
    assert locate_top_hit("stone") == ("Guide > net", "lines 9-12")
    assert locate_top_hit("leaked") is None
