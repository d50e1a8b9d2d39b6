"""How Sphinx builds the manual. `make docs` calls it."""

import re
import sys
from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

import ksvm_exp

sys.path.insert(0, str(Path(__file__).parent))
from write_reference import write_reference

project = html_title = "ksvm_exp"
release = ksvm_exp.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
default_role = "literal"  # docstrings put code in single backticks
smartquotes = False  # they would turn --dry-run into a dash

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
# Types stay plain text, so that the d of "array of shape (n, d)" is not taken for a link.
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]

html_theme = "furo"
html_static_path = ["style"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_math_renderer = "mathml"

# Browsers stretch a plain brace, and leave no space around the "ln" of "E ln p".
BRACE = re.compile(r"<mo>([{}])</mo>")
FUNCTION = re.compile(r"(<mi[^>]*>\w+</mi>\s*<mo>&ApplyFunction;</mo>)(?!\s*<mo[ >])")


def write_mathml(translator, node):
    """Browsers typeset MathML themselves, so the site needs no script or font from a network."""
    is_block = isinstance(node, nodes.math_block)
    formula = tex2mathml(node.astext(), as_block=is_block)
    formula = BRACE.sub(r'<mo stretchy="false">\1</mo>', formula)
    formula = FUNCTION.sub(
        r'<mspace width="0.1em"></mspace>\1<mspace width="0.17em"></mspace>', formula
    )
    translator.body.append(f'<div class="formula">{formula}</div>' if is_block else formula)
    raise nodes.SkipNode


def escape_bars(app, what, name, member, options, lines):
    """In a docstring |x| is an absolute value, and not reStructuredText's substitution."""
    for place, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            lines[place] = line.replace("|", r"\|")


def skip_metadata_routing(app, what, name, member, skip, options):
    """scikit-learn adds these to every estimator, with links into its own manual."""
    return skip or name.endswith("_request") or name == "get_metadata_routing"


def setup(app):
    app.connect("autodoc-skip-member", skip_metadata_routing)
    app.connect("autodoc-process-docstring", escape_bars)
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    write_reference(Path(app.srcdir, "reference"))
