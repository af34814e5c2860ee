"""Sphinx configuration. The API reference documents the installed ampdc package."""

from importlib import metadata

project = "ampdc"
release = metadata.version(project)
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False

# Links such as `page.md#heading` resolve as they do on GitHub.
myst_heading_anchors = 4

default_role = "literal"
autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_typehints = "none"  # The docstrings state the types.
numpydoc_show_class_members = False
