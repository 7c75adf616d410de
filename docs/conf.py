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

_DOWNLOADING = "distilling|fine_tuning"
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    # Offline, the examples that download are shown without their output.
    "filename_pattern": rf"[/\\](?!{_DOWNLOADING})\w+\.py" if os.getenv("HF_HUB_OFFLINE") else "py",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "show_signature": False,
}
