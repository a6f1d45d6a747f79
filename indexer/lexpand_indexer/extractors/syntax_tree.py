"""Finding the definitions in source code with tree-sitter. To add a language, add its grammar to `_GRAMMARS`."""

import re
from collections.abc import Generator, Iterable, Iterator
from enum import StrEnum, auto
from functools import cache
from pkgutil import resolve_name

from tree_sitter import Language, Node, Parser

from lexpand import limits
from lexpand_indexer.extractors.content import Heading

# Each value is the "module:function" that returns the grammar, without the module's prefix `tree_sitter_`.
_GRAMMARS = frozendict(
    {
        ".py .pyi .pyw": "python:language",
        ".js .jsx .mjs .cjs": "javascript:language",
        ".ts .mts .cts": "typescript:language_typescript",
        ".tsx": "typescript:language_tsx",
        ".go": "go:language",
        ".rs": "rust:language",
        ".java": "java:language",
        ".kt .kts": "kotlin:language",
        ".scala .sc": "scala:language",
        ".c": "c:language",
        ".h .cc .cpp .cxx .hh .hpp .hxx .cu .cuh": "cpp:language",
        ".cs": "c_sharp:language",
        ".swift": "swift:language",
        ".rb .rake": "ruby:language",
        ".php": "php:language_php",
        ".sh .bash": "bash:language",
        ".json .jsonc": "json:language",
        ".yaml .yml": "yaml:language",
    }
)
_GRAMMARS_BY_SUFFIX = frozendict(
    (suffix, grammar) for suffixes, grammar in _GRAMMARS.items() for suffix in suffixes.split()
)


class _Role(StrEnum):
    """What a type of node means for the outline. The values are the group names in `_NODE_TYPE_ROLES`."""

    WRAPPER = auto()  # Has a definition as its last child, as an export statement does.
    FUNCTION = auto()
    TYPE = auto()
    BINDING = auto()  # An assignment, a field or a key-value pair.
    ANNOTATION = auto()  # A comment, a decorator or an attribute. It belongs to the next node.
    OTHER = auto()


# The grammars use similar names for their node types, so one pattern covers all languages.
_DEFINITION_SUFFIX = "_(definition|declaration|item|specifier|spec)"
_NODE_TYPE_ROLES = re.compile(
    rf"""(?P<wrapper>decorated_definition|(export|expression)_statement|(lexical|variable|template|type)_declaration)
    |(?P<function>(\w+_)?(function|method|constructor|destructor|init|macro){_DEFINITION_SUFFIX}|(singleton_)?method)
    |(?P<type>class|module
        |(\w+_)?(class|struct|enum|union|interface|trait|impl|record|object|protocol|mod|type|alias){_DEFINITION_SUFFIX})
    |(?P<binding>variable_declarator|(public_)?field_definition|assignment(_expression)?|(block_mapping_)?pair)
    |(?P<annotation>(\w+_)?comment|decorator|attribute_item)""",
    re.VERBOSE,
)
# The fields through which a definition's name is reached, in order of preference.
_NAME_FIELDS = ("name", "declarator", "key", "property", "left", "type")
_NAME_NODE_SUFFIXES = ("identifier", "member_expression", "attribute")
_GO_RECEIVER_TYPE = re.compile(r"\b(\w++)(?:\[.*\])?\)")
# A class of at most this size is not split, and a constant or a key of at most this size is not a definition.
_MAX_SMALL_NODE_BYTES = 400
# Generated code can nest deeper than Python's recursion limit.
_MAX_DEPTH = 40


def has_grammar(suffix: str) -> bool:
    return suffix in _GRAMMARS_BY_SUFFIX


def find_definitions(text: str, suffix: str) -> list[Heading]:
    """Return a named heading at the start of each definition, and an unnamed one at the statement after it."""
    source = text.encode()
    root = _get_parser(suffix).parse(source).root_node
    headings = _iter_definitions(source, root, level=0, depth=0, is_in_function=False)
    return list(_convert_to_character_offsets(source, headings))


@cache
def _get_parser(suffix: str) -> Parser:
    load_grammar = resolve_name(f"tree_sitter_{_GRAMMARS_BY_SUFFIX[suffix]}")
    return Parser(Language(load_grammar()))


@cache
def _get_role(node_type: str) -> _Role:
    match = _NODE_TYPE_ROLES.fullmatch(node_type)
    return _Role(match.lastgroup) if match and match.lastgroup else _Role.OTHER


def _iter_definitions(
    source: bytes, parent: Node, *, level: int, depth: int, is_in_function: bool
) -> Generator[Heading, None, bool]:
    """Yield the headings under `parent` at byte offsets, and return whether the last definition is still open.

    A definition starts at the annotations above it, and ends at the next statement.
    """
    annotations_start: int | None = None
    previous_end = 0
    is_definition_open = False
    for child in parent.named_children:
        start = child.start_byte if annotations_start is None else annotations_start
        # A macro in front of a C function is parsed as a one-line statement with an error.
        if _get_role(child.type) is _Role.ANNOTATION or (child.has_error and not _is_multiline(source, child)):
            # A comment on the last line of a statement belongs to that statement.
            is_trailing = previous_end > 0 and source.find(b"\n", previous_end, child.start_byte) < 0
            annotations_start = None if is_trailing else start
            continue
        annotations_start, previous_end = None, child.end_byte
        node = _unwrap_definition(child)
        role = _get_role(node.type)
        name = _get_name(node) if _is_definition(source, node, role, is_in_function=is_in_function) else ""
        if name or is_definition_open:
            yield Heading(start, level, name)
        is_definition_open = bool(name)
        # A function or a binding is split only if it does not fit a passage.
        is_function_or_binding = role in (_Role.FUNCTION, _Role.BINDING)
        max_unsplit_bytes = limits.MAX_PASSAGE_CHARS if is_function_or_binding else _MAX_SMALL_NODE_BYTES
        if node.end_byte - node.start_byte > max_unsplit_bytes and depth < _MAX_DEPTH:
            is_definition_open |= yield from _iter_definitions(
                source,
                node,
                level=level + 1 if name else level,
                depth=depth + 1,
                is_in_function=is_in_function or role is _Role.FUNCTION,
            )
    return is_definition_open


def _unwrap_definition(node: Node) -> Node:
    while _get_role(node.type) is _Role.WRAPPER and node.named_child_count and not _has_multiple_declarations(node):
        node = node.named_children[-1]
    return node


def _has_multiple_declarations(node: Node) -> bool:
    return sum(_get_role(child.type) in (_Role.TYPE, _Role.BINDING) for child in node.named_children) > 1


def _is_definition(source: bytes, node: Node, role: _Role, *, is_in_function: bool) -> bool:
    """Return whether `node` gets a section. A one-line declaration, such as an interface's method, does not."""
    if role is _Role.BINDING:
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        binds_function = value is not None and "function" in value.type
        is_large_constant = not is_in_function and node.end_byte - node.start_byte > _MAX_SMALL_NODE_BYTES
        return (binds_function or is_large_constant) and _is_multiline(source, node)
    return role in (_Role.FUNCTION, _Role.TYPE) and _is_multiline(source, node)


def _is_multiline(source: bytes, node: Node) -> bool:
    return source.find(b"\n", node.start_byte, node.end_byte - 1) >= 0


def _get_name(definition: Node) -> str:
    name_node = definition
    while not name_node.type.endswith(_NAME_NODE_SUFFIXES) and (child := _get_name_child(name_node)):
        name_node = child
    name = "" if name_node is definition else _get_text(name_node).strip("\"'")
    # A Go method is declared outside its type.
    receiver = definition.child_by_field_name("receiver")
    receiver_type = _GO_RECEIVER_TYPE.search(_get_text(receiver)) if receiver else None
    return f"{receiver_type[1]}.{name}" if receiver_type else name


def _get_name_child(node: Node) -> Node | None:
    """Return the child of `node` that is its name or contains it."""
    for field in _NAME_FIELDS:
        if child := node.child_by_field_name(field):
            return child
    return node.named_children[-1] if node.type == "reference_declarator" else None  # The C++ node has no fields.


def _get_text(node: Node) -> str:
    return (node.text or b"").decode()


def _convert_to_character_offsets(source: bytes, headings: Iterable[Heading]) -> Iterator[Heading]:
    """Convert byte offsets. A heading that only indentation precedes is moved to the start of its line."""
    byte_offset = character_offset = 0
    for start, level, name in headings:
        preceding_bytes = source[byte_offset:start]
        without_indentation = preceding_bytes.rstrip(b" \t")
        if not without_indentation or without_indentation.endswith(b"\n"):
            preceding_bytes = without_indentation
        byte_offset += len(preceding_bytes)
        character_offset += len(preceding_bytes.decode())
        yield Heading(character_offset, level, name)
