"""Print the tables of docs/benchmarks.md as Markdown: all of them, or those of some sections."""

import argparse
import warnings

from sklearn.exceptions import ConvergenceWarning

from sklearn_sentemb.exceptions import SentembWarning

from . import (
    classification,
    data,
    deploying,
    gallery,
    interfaces,
    labelling,
    similarity,
    speed,
    transformers,
)

SECTIONS = {
    section.__name__.replace("_", "-"): section
    for module in (
        classification,
        deploying,
        labelling,
        similarity,
        gallery,
        speed,
        transformers,
        interfaces,
    )
    for section in module.SECTIONS
}


def main(arguments=None):
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=f"Sections: {', '.join(SECTIONS)}."
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    names = parser.parse_args(arguments).sections or list(SECTIONS)
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"There is no section {unknown[0]!r}. {parser.epilog}")
    if not data.FOLDER.is_dir():
        parser.error(f"There are no data sets in {data.FOLDER}. Set SENTEMB_DATA to their folder.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", SentembWarning)
        for name in names:
            print(f"## {name}\n", flush=True)
            SECTIONS[name]()


if __name__ == "__main__":
    main()
