"""The manual's examples run, its links resolve, and its references match the code."""

import ast
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import lexpand
from lexpand import Collection, LexpandError, Status, limits
from lexpand.encoding.supervisor import Supervisor
from lexpand_server.cli.main import main
from lexpand_server.cli.parser import COMMANDS, build_parser
from lexpand_server.mcp.tools import TOOLS
from tests.support.models import encode_pending

ROOT = Path(__file__).parents[1]
PAGES = {
    file.relative_to(ROOT).as_posix(): file.read_text("utf-8")
    for file in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
SOURCE_FILES = list(ROOT.glob("*/lexpand*/**/*.py"))
# These commands need a Qdrant, a dataset or a path outside the test's directory, or never exit. They are only parsed.
EXTERNAL_COMMAND = re.compile(r"https?://|--http|--watch|\$|/mnt/")


def find_code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def find_commands(text):
    """Return the arguments of each `lexpand` command with its documented output, which is empty in a `sh` block."""
    transcript = "".join(find_code_blocks(text, "console"))
    script = "".join(find_code_blocks(text, "sh"))
    commands = re.findall(r"^\$ lexpand (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.MULTILINE)
    return commands + [(command, "") for command in re.findall(r"(?:^|&& |\.\.\. )lexpand (.*)", script, re.MULTILINE)]


def mask_decimals(text):
    """Replace scores and weights, which depend on the CPU's precision."""
    return re.sub(r"\d+\.\d+", "#", text)


def list_anchors(text):
    headings = re.findall(r"^#+ .*", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).strip().lower().replace(" ", "-") for heading in headings}


def list_undocumented_names(names, page):
    return sorted(name for name in names if not re.search(rf'[`"]{re.escape(name)}[`" ]', PAGES[page]))


def iter_defined_names(nodes):
    """Yield the names of the functions, classes and constants among `nodes`, and `Class.member` for each member."""
    for node in nodes:
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                yield name
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name
            case ast.ClassDef(name=name, body=body):
                yield name
                yield from (f"{name}.{member}" for member in iter_defined_names(body))


@pytest.mark.dense
@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if find_commands(text)])
def test_documented_commands_run_and_print_documented_output(page, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", "examples")
    Path("vectors").mkdir()
    with Collection.open(start_worker=False) as collection:
        monkeypatch.setattr(Supervisor, "request_check", lambda _: encode_pending(collection))
        collection.add([{"id": "note", "text": "river"}])
        encode_pending(collection)
        for command, expected_output in find_commands(PAGES[page]):
            arguments = shlex.split(command, comments=True)
            build_parser().parse_args(arguments)
            if not EXTERNAL_COMMAND.search(command):
                capsys.readouterr()
                assert main(arguments) == 0, command
                assert mask_decimals(capsys.readouterr().out).startswith(mask_decimals(expected_output)), command


def test_python_example_runs(capsys):
    (example,) = find_code_blocks("\n".join(PAGES.values()), "python")
    exec(example)
    assert 'was added because of "heart"' in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    file = ROOT / page
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = file.parent / path if path else file
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target.read_text("utf-8")), anchor


def test_readme_links_to_every_page():
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in PAGES["README.md"]] == []


def test_command_line_page_lists_every_command():
    assert list_undocumented_names([f"lexpand {name}" for name in COMMANDS], "docs/command-line.md") == []


def test_configuration_page_lists_every_option():
    (subparsers,) = build_parser()._subparsers._group_actions
    usage = " ".join(parser.format_usage() for parser in subparsers.choices.values())
    assert list_undocumented_names(set(re.findall(r"--[\w-]+", usage)), "docs/configuration.md") == []


def test_configuration_page_lists_every_environment_variable():
    source = "".join(file.read_text("utf-8") for file in SOURCE_FILES)
    variables = {*re.findall(r'"(LEXPAND_[A-Z_]+)"', source), *re.findall(r'validation_alias="([A-Z_]+)"', source)}
    assert list_undocumented_names(variables, "docs/configuration.md") == []


def test_tools_page_lists_every_argument_and_status_field():
    arguments = {name for tool in TOOLS.values() for name in tool.arguments_model.model_fields}
    assert list_undocumented_names({*arguments, *Status.model_fields}, "docs/tools.md") == []


@pytest.mark.parametrize("tool_name", TOOLS)
def test_documented_tool_request_is_valid(tool_name):
    section = PAGES["docs/tools.md"].split(f"\n## {tool_name}\n")[1].split("\n## ")[0]
    request, _reply = find_code_blocks(section, "json")
    TOOLS[tool_name].arguments_model.model_validate(json.loads(request))


def test_python_page_lists_every_exception():
    exports = {name: getattr(lexpand, name) for name in lexpand.__all__}
    names = [name for name, value in exports.items() if isinstance(value, type) and issubclass(value, LexpandError)]
    assert list_undocumented_names(names, "docs/python.md") == []


def test_limits_page_lists_every_limit_with_its_value():
    rows = re.findall(r"^\|.*?\| ([\d,]+)[^|]*\| `([A-Z_]+)` \|", PAGES["docs/limits.md"], re.MULTILINE)
    expected_values = {name: f"{value:,}" for name, value in vars(limits).items() if name.isupper()}
    assert {name: value for value, name in rows} == expected_values


def test_architecture_page_names_only_existing_code():
    defined_names = set()
    for file in SOURCE_FILES:
        defined_names.update(file.relative_to(ROOT).with_suffix("").parts)
        defined_names.update(iter_defined_names(ast.parse(file.read_text("utf-8")).body))
    code_spans = re.findall(r"`([\w.]+)`", PAGES["docs/architecture.md"])
    assert {span for span in code_spans if not span.endswith(".lock")} - defined_names == set()
