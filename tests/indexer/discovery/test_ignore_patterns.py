"""The syntax of ignore patterns, compared with git."""

import codecs
import random

import pytest

from tests.support.files import POSIX_ONLY, write_files
from tests.support.git import list_git_candidates, list_scan_candidates, run_git
from tests.support.results import list_indexed_files

DIRECTORIES = ["", "a/", "a/b/", "a/b/a/", "b/", "build/", "vendor/a/", "{{name}}/", ".config/"]
FILE_NAMES = ["x.md", "y1.txt", "Z2.log", "{x,y}.md", "é.md", "[x].md", "#x", "!x", "x y", "-"]
GLOBS_WITHOUT_SPACES = r"""
    * ** *** ? a b build vendor x.* *.md *.LOG *.*t* ??.md ?.md é* {{name}} {x,y}.md *.{md,txt} \[x].md #x \#x \!x
    [xy]* [!a-x]* [^x].md *[[:digit:]].* [[:upper:][:punct:]]* [[:nope:]]* [z-a]* []x[]* [a-] [x [[:x]* [a/b] [\]-b]
"""
GLOBS = [*GLOBS_WITHOUT_SPACES.split(), "x y", r"x\ y", "x.md  ", "x.md\\ ", "x.md\\"]
POSIX_CLASS_NAMES = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"


def generate_ignore_file(generator):
    lines = []
    for _ in range(generator.randint(1, 6)):
        components = generator.choices(GLOBS, k=generator.choice([1, 1, 1, 2, 3]))
        prefix = generator.choice(["", "", "!"]) + generator.choice(["", "", "/", "**/", "a/", "a/**/"])
        lines.append(prefix + "/".join(components) + generator.choice(["", "", "", "/"]))
    content = generator.choice(["\n", "\r\n"]).join(lines).encode(generator.choice(["utf-8", "latin-1"]))
    return generator.choice([b"", codecs.BOM_UTF8, "# privé\n".encode("latin-1")]) + content


@pytest.mark.parametrize("seed", range(8))
def test_candidates_equal_git_listing_for_random_rules(root_directory, tmp_path, seed):
    generator = random.Random(seed)
    files = [directory + name for directory in DIRECTORIES for name in FILE_NAMES]
    write_files(root_directory, dict.fromkeys(files, "river"))
    run_git(root_directory, "init")
    run_git(root_directory, "config", "core.ignoreCase", str(seed % 4 == 0))
    run_git(root_directory, "--literal-pathspecs", "add", *generator.sample(files, 6))
    for _ in range(10):
        ignore_files = [f"{directory}.gitignore" for directory in ["", *generator.sample(DIRECTORIES, 2)]]
        write_files(
            root_directory, {file: generate_ignore_file(generator) for file in [*ignore_files, ".git/info/exclude"]}
        )
        write_files(tmp_path, {"config/git/ignore": generate_ignore_file(generator)})
        expected = list_git_candidates(root_directory)
        assert list_scan_candidates(root_directory) == expected
        # The watcher scans single paths.
        changed_files = generator.sample(files, 10)
        candidates = list_scan_candidates(root_directory, *(root_directory / file for file in changed_files))
        assert candidates == expected.intersection(changed_files)


@POSIX_ONLY
def test_posix_classes_match_the_same_bytes_as_in_git(root_directory):
    for class_name in POSIX_CLASS_NAMES.split():
        write_files(root_directory / class_name, {f"x{chr(code)}": "" for code in range(1, 128) if chr(code) != "/"})
        write_files(root_directory / class_name, {".gitignore": f"x[[:{class_name}:]]"})
    run_git(root_directory, "init")
    assert list_scan_candidates(root_directory) == list_git_candidates(root_directory)


@pytest.mark.parametrize(
    ("ignore_file", "in_working_tree"), [(".gitignore", True), (".gitignore", False), (".lexpandignore", False)]
)
def test_classes_and_latin1_comments_parse_and_only_lexpandignore_expands_braces(
    collection, index_paths, root_directory, ignore_file, in_working_tree
):
    if in_working_tree:
        run_git(root_directory, "init")
    rules = "# privé\ndump[[:digit:]].sql\n{{cookiecutter.name}}/local.yaml\n*.{md,txt}\n"
    write_files(root_directory, {ignore_file: rules.encode("latin-1")})
    write_files(
        root_directory, dict.fromkeys(["dump1.sql", "dumps.sql", "{{cookiecutter.name}}/local.yaml", "a.md"], "river")
    )
    index_paths()
    assert list_indexed_files(collection) == ({"dumps.sql", "a.md"} if ignore_file == ".gitignore" else {"dumps.sql"})


def test_many_wildcards_do_not_backtrack_exponentially(root_directory):
    file = "a/" * 40 + "a" * 60
    write_files(root_directory, {".gitignore": "*a" * 30 + "*b\n" + "**/a/" * 20 + "b", file: ""})
    assert list_scan_candidates(root_directory) == {file}
