"""sentemb cluster"""

from argparse import ArgumentParser, Namespace
from functools import partial

import numpy as np

from ..._cluster.clusterer import TextClusterer
from ..._methods import BASELINE
from ..._utils.arrays import Array
from ..._utils.errors import require
from ..._utils.params import integer
from ...evaluation._plots import MAP_SIZE, plot_clusters, save_plot
from ...evaluation._printing import as_lines
from .. import options
from ..inputs import note, read_whole, text_columns
from ..methods import UNSUPERVISED, chosen_embedder, method_name, saved_model
from ..rounds import CLUSTER, CLUSTER_NAME, LABEL, TYPICAL, check_nothing_typed_is_lost
from ..sheets.writer import SUFFIXES, Results, write_rows


def add_cluster(parser: ArgumentParser) -> None:
    options.add_data_file(parser, "the column of texts")
    parser.add_argument("-o", "--output", help="write each row's cluster, for sentemb label")
    options.add_keeping(parser, keeps_all=True)
    parser.add_argument("--clusters", type=int, metavar="N", help="default: chosen from the texts")
    parser.add_argument("--plot", metavar="PNG", help="draw a map of the clusters")
    options.add_embedder(parser, [BASELINE, *UNSUPERVISED], default="sbert")


def _columns(model: TextClusterer, keywords: list[str], is_empty: Array) -> Results:
    """They stay empty for a row without a text."""
    ranks = np.zeros(len(is_empty), int)
    for rows in model.exemplars_:
        ranks[rows] = np.arange(1, len(rows) + 1)
    return {
        CLUSTER: np.ma.masked_where(is_empty, model.labels_),
        "keywords": np.array([*keywords, None], object)[np.where(is_empty, -1, model.labels_)],
        TYPICAL: np.ma.masked_equal(ranks, 0),
        CLUSTER_NAME: [None] * len(ranks),
    }


def cluster(args: Namespace) -> None:
    options.check_outputs(args, output=SUFFIXES, plot=options.PICTURES)
    options.check_values(args, clusters=integer(1))
    saved = saved_model(args)
    rows = read_whole(args, columns := text_columns(args, saved), optional=[LABEL])
    check_nothing_typed_is_lost(args.output, columns, rows.sheet, LABEL)
    if not saved and method_name(args) == "sbert":
        args.backend = args.backend or "onnx-int8"  # As in the estimator's own default.
    model = TextClusterer(
        chosen_embedder(args, saved), n_clusters=args.clusters or "auto", random_state=args.seed
    ).fit(rows.X)

    keywords = list(map(", ".join, model.keywords_))
    is_empty = np.array([not text.strip() for text in rows.X])
    if args.output:
        write_rows(args.output, [(rows.sheet.kept, _columns(model, keywords, is_empty))])
    if args.plot:
        save_plot(partial(plot_clusters, model, rows.X), args.plot, figsize=MAP_SIZE)
    groups = {
        "size": np.bincount(model.labels_[~is_empty]),
        "keywords": keywords,
        "example": [rows.X[typical[0]] for typical in model.exemplars_],
    }
    print(as_lines(require("pandas", "cli").DataFrame(groups)), flush=True)
    if args.output:
        note(
            f"Wrote {model.n_clusters_} clusters to {args.output}. To label a cluster's typical "
            f"rows, type a name into {CLUSTER_NAME} in any of its rows, and run sentemb label."
        )
