"""Setting one value in a JSONC document, without changing its comments or formatting.

JSONC is JSON with comments and trailing commas, which editors allow. It is parsed as a JavaScript expression.
"""

import json
from collections.abc import Sequence

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

_INDENT = "  "
# Without parentheses, JavaScript parses an object as a block. The newline ends a trailing line comment.
_SOURCE_PREFIX, _SOURCE_SUFFIX = b"(", b"\n)"
_WRAPPER_NODE_TYPES = ("program", "expression_statement", "parenthesized_expression")


def set_jsonc_value(text: str, key_path: Sequence[str], value: object) -> str:
    """Return `text` with `value` at `key_path`. Raise `ValueError` if `text` is malformed, or cannot hold the value."""
    source = _SOURCE_PREFIX + (text if text.strip() else "{}\n").encode() + _SOURCE_SUFFIX
    new_source = _set_value(source, key_path, value)
    return new_source.removeprefix(_SOURCE_PREFIX).removesuffix(_SOURCE_SUFFIX).decode()


def _set_value(source: bytes, key_path: Sequence[str], value: object) -> bytes:
    node = _parse_root_value(source)
    for depth, key in enumerate(key_path):
        if node.type != "object":
            raise ValueError(f"{key_path[depth - 1] if depth else 'the top-level value'} is not an object")
        value_node = _find_member_value(node, key)
        if value_node is None:
            for nested_key in reversed(key_path[depth + 1 :]):
                value = {nested_key: value}
            return _append_member(source, node, depth, key, value)
        node = value_node
    return source[: node.start_byte] + _serialize_value(value, len(key_path)) + source[node.end_byte :]


def _parse_root_value(source: bytes) -> Node:
    node = Parser(Language(tree_sitter_javascript.language())).parse(source).root_node
    if node.has_error:
        raise ValueError("it is not valid JSON")
    while node.type in _WRAPPER_NODE_TYPES:
        node = _list_children(node)[0]
    return node


def _find_member_value(object_node: Node, key: str) -> Node | None:
    """Return the value of `key`. As in JSON parsers, the last of duplicate keys applies."""
    for member in reversed(_list_children(object_node)):
        children = _list_children(member)
        if children and children[0].text == _serialize_value(key):
            return children[-1]
    return None


def _append_member(source: bytes, object_node: Node, depth: int, key: str, value: object) -> bytes:
    """Add the object's last member. The separating comma directly follows the previous member, before any comment."""
    members = _list_children(object_node)
    closing_brace_offset = object_node.end_byte - 1
    content_end = len(source[:closing_brace_offset].rstrip())
    last_member_end = members[-1].end_byte if members else content_end
    has_trailing_comma = any(
        child.type == "," and child.start_byte >= last_member_end for child in object_node.children
    )
    comma = b"," if members and not has_trailing_comma else b""
    new_member = _format_line_break(depth + 1) + _serialize_value(key) + b": " + _serialize_value(value, depth + 1)
    closing_whitespace = source[content_end:closing_brace_offset]
    if b"\n" not in closing_whitespace:
        closing_whitespace = _format_line_break(depth)
    return (
        source[:last_member_end]
        + comma
        + source[last_member_end:content_end]
        + new_member
        + closing_whitespace
        + source[closing_brace_offset:]
    )


def _list_children(node: Node) -> list[Node]:
    """Return the children other than comments and punctuation."""
    return [child for child in node.named_children if child.type != "comment"]


def _serialize_value(value: object, depth: int = 0) -> bytes:
    """Serialize an object with one member per line, indented for `depth`, and any other value on one line."""
    indent = _INDENT if isinstance(value, dict) else None
    return json.dumps(value, indent=indent, ensure_ascii=False).encode().replace(b"\n", _format_line_break(depth))


def _format_line_break(depth: int) -> bytes:
    return f"\n{_INDENT * depth}".encode()
