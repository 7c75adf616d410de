"""The columns that pass from one round of labelling to the next, and what they say of its rows."""

import os
import re
import warnings
from contextlib import suppress

import numpy as np
from scipy.stats import binomtest

from .._utils.arrays import Array
from .inputs import TextColumns
from .sheets.names import fold_name
from .sheets.reader import DataFile, Sheet, Wanted, read_sheets
from .targets import flags, label_form

CLUSTER, TYPICAL, CLUSTER_NAME = "cluster", "typical", "cluster_name"
LABEL, RANDOM = "label", "random_sample"
RESULTS = "suggestion", "confidence", "rank"
FEWEST_RANDOM = 10  # Labelled ones, for a figure.

_RANKS_FOR_A_RANDOM_ROW = 5
_MOST_RANDOM = 400


def is_of_a_round(sheet: Sheet) -> bool:
    """Whether `sentemb label` wrote its results. A user's own columns may have their names."""
    if not set(RESULTS) <= sheet.wanted.keys():
        return False
    figures = (cell for name in RESULTS[1:] for cell in sheet.texts(name))
    return RANDOM in sheet.wanted or all(re.fullmatch(r"[\d.,%\s]*", cell) for cell in figures)


def check_nothing_typed_is_lost(
    path: str | None, columns: TextColumns, sheet: Sheet, label: str
) -> None:
    """Users type into these commands' outputs, and then rerun an earlier command by mistake."""

    def typed(one: Sheet) -> set[tuple[str, str]]:
        """Each text with each of its entries. A file of ours may have a quote before either."""
        texts = one.texts(columns.names[0])
        return {
            (text.strip().lstrip("'"), label_form(entry.strip().lstrip("'")))
            for name in one.wanted.keys() & {label, CLUSTER_NAME}
            for text, entry in zip(texts, one.texts(name), strict=True)
            if entry.strip()
        }

    lost: set[str] = set()
    if path and os.path.isfile(path):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # It is no such sheet.
            wanted = Wanted(columns.names, [], optional=[label, CLUSTER_NAME])
            (earlier,) = read_sheets(DataFile(path), wanted, in_batches=False)
            lost = {text for text, _ in typed(earlier) - typed(sheet)}
    if lost:
        raise ValueError(
            f"{path} has labels or names for {len(lost):,} texts that have none or others in the "
            "input, and they would be lost. Write to another file, or delete that one."
        )


def names_of_typical_rows(sheet: Sheet) -> dict[int, str]:
    """By position. A cluster's name may stand in any of its rows."""
    if CLUSTER_NAME not in sheet.wanted or not any(typed := sheet.texts(CLUSTER_NAME)):
        return {}
    if not {CLUSTER, TYPICAL} <= sheet.wanted.keys():
        raise ValueError(f"The names in {CLUSTER_NAME!r} need the columns {CLUSTER} and {TYPICAL}.")
    clusters, names = sheet.texts(CLUSTER), dict[str, str]()
    for number, cluster, name in zip(sheet.numbers, clusters, map(str.strip, typed), strict=True):
        if name and not cluster:
            raise ValueError(f"Row {number} has a {CLUSTER_NAME}, but is in no cluster.")
        if name and fold_name(first := names.setdefault(cluster, name)) != fold_name(name):
            raise ValueError(
                f"Cluster {cluster} is named {first!r}, and in row {number} {name!r}. Keep one "
                "name, and type the exceptions into the column of labels."
            )
    typical = (row for row, rank in enumerate(sheet.texts(TYPICAL)) if rank.strip())
    return {row: names[clusters[row]] for row in typical if clusters[row] in names}


def random_rows(sheet: Sheet) -> Array:
    """Whether each row is in the random sample."""
    if RANDOM not in sheet.wanted:
        return np.zeros(len(sheet.numbers), bool)
    return np.array(flags(sheet, RANDOM, "Leave that column as sentemb label wrote it."), bool)


def drawn_random_rows(sheet: Sheet, order: Array, rng: np.random.Generator) -> Array:
    """The same, once the unlabelled rows in `order` that are new have had their chance.

    The sample is drawn once. A later draw would lack the hard rows that are labelled by then.
    """
    is_random, is_new = random_rows(sheet), np.ones(len(sheet.numbers), bool)
    if RANDOM in sheet.wanted:
        is_new = np.array([not cell.strip() for cell in sheet.texts(RANDOM)])
    new = np.sort(order[is_new[order]])
    share = min(1 / _RANKS_FOR_A_RANDOM_ROW, _MOST_RANDOM / max(len(new), 1))
    if is_random.any():
        share = is_random[~is_new].mean()
    is_random[rng.permutation(new)[: round(share * len(new))]] = True
    return is_random


def mixed_order(order: Array, is_random: Array, rng: np.random.Generator) -> Array:
    """Every fifth place goes to a random row, and those are in random order."""
    chosen, drawn = order[~is_random[order]], rng.permutation(np.sort(order[is_random[order]]))
    places = (_RANKS_FOR_A_RANDOM_ROW - 1) * np.arange(1, len(drawn) + 1)
    return np.insert(chosen, np.minimum(places, len(chosen)), drawn)


def with_interval(accuracy: float, n_rows: int) -> str:
    low, high = binomtest(round(accuracy * n_rows), n_rows).proportion_ci(method="wilson")
    return f"{accuracy:.1%} (95% interval: {low:.1%} to {high:.1%})"
