import os

project = "sklearn-sentemb"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = project
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
numpydoc_show_class_members = False
html_show_copyright = False
smartquotes = False

# Examples that lack their model or their data are shown without their output.
_NOT_RUN = ["__init__"]
if os.getenv("HF_HUB_OFFLINE"):
    _NOT_RUN += ["cascade", "distilling", "fine_tuning"]
if not os.getenv("SENTEMB_DATA"):
    _NOT_RUN += ["wine"]
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": rf"[/\\](?!{'|'.join(_NOT_RUN)})\w+\.py",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "show_signature": False,
}
