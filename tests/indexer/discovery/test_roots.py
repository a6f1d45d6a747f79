"""Resolving a user's paths against the roots."""

import pytest

from lexpand import InvalidArgumentError
from lexpand_indexer.discovery.roots import Roots


@pytest.mark.parametrize("path", ["..", "../outside.md", "/etc", "link/outside.md", "~", "../root2"])
def test_resolve_path_rejects_path_outside_roots(root_directory, tmp_path, path):
    (root_directory / "link").symlink_to(tmp_path)
    with pytest.raises(InvalidArgumentError, match="outside the roots"):
        Roots([root_directory]).resolve_path(path)
