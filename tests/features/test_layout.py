import hashlib
import pickle
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from sklearn_sentemb._features.frames import Layout
from sklearn_sentemb._stored.format_3.frames import with_layout
from sklearn_sentemb.exceptions import ColumnWarning

RNG = np.random.default_rng(0)
AMOUNTS = RNG.choice(np.arange(20_000, 900_000), 300, replace=False)
DAYS = pd.Timestamp("2025-01-01") + pd.to_timedelta(RNG.integers(500_000, size=300), "min")
COMMENTS = [f"the parcel number {n} came {'late' if n % 2 else 'on time'}" for n in range(300)]


def frame(cells, name="x"):
    return pd.DataFrame({"body": "please look at this", name: cells})


def each(form, values=AMOUNTS):
    return [form.format(value) for value in values]


def features(layout, X):
    """Those of the column "x", for each row."""
    column, cells = layout.cell_columns[-1], layout.read(X).cells[-1]
    return [column.features(code, cells.names) for code in cells.codes]


KINDS = {
    "sorted amounts": ("income", np.sort(AMOUNTS), "number"),
    "an index of prices": ("price_index", AMOUNTS, "number"),
    "each year once": ("x", range(1950, 2020), "number"),
    "amounts with no header": ("Unnamed: 3", AMOUNTS, "number"),
    "a placeholder": ("x", each("{}")[:50] + ["unknown"] * 250, "number"),
    "ratings and a word": ("x", [*"12345", "unrated", "unrated"] * 20, "number"),
    "padded amounts": ("x", each("{:08}"), "number"),
    "decimals": ("x", [Decimal(int(one)) / 1000 for one in AMOUNTS], "number"),
    "times of day": ("x", DAYS.time, "number"),
    "durations": ("x", (DAYS - DAYS[0]).astype(str), "number"),
    "dates and a number": ("x", [*DAYS.strftime("%d-%b-%y"), "0"], "date"),
    "dates and an ambiguous one": ("x", [*DAYS.astype(str), "03/04/2026"], "date"),
    "days": ("x", DAYS.date, "date"),
    "addresses": ("x", each("https://shop.example/books/{}"), "text"),
    "mails": ("x", each("jo{}@mail.example"), "text"),
    "mails of numbers": ("x", each("{}@mail.example"), "text"),
    "credits": ("x", each("{} CR")[:180] + each("{}")[180:], "text"),
    "words named as keys": ("search_key", [f"{a}{b}" for a in "abcdef" for b in "ghijkl"], "text"),
    "a named number": ("Reynolds number", AMOUNTS, "number"),
    "payees": ("x", each("TAXI*{}"), "text"),
    "codes of two kinds": ("x", each("A-{}")[:150] + each("B-{}")[150:], "text"),
    "an unknown currency": ("x", each("Q{}"), "text"),
    "units that differ": ("x", each("{} g")[:150] + each("{} oz")[150:], "text"),
    "notes that start with dates": ("x", DAYS.strftime("%Y-%m-%d call them back"), "text"),
    "mostly no comment": ("x", each("饭菜很凉，第{}次来")[:30] + ["无"] * 340, "text"),
    "two placeholders": ("x", COMMENTS[:30] + ["0", "no comment"] * 200, "text"),
    "one long cell": ("x", ["red", "green"] * 50 + [" ".join(COMMENTS)], "category"),
    "one number": ("x", ["yes"] * 99 + ["1"], "category"),
    "postcodes": ("x", ["01067", "04109", "80331"] * 20, "category"),
    "repeated ids": ("user_id", each("u{}")[:100] * 3, "category"),
    "rows after a split": ("x", RNG.permutation(400)[:300], "id"),
    "named": ("order_number", AMOUNTS, "id"),
    "named codes": ("订单号", each("A{}Z"), "id"),
    "serial codes": ("x", each("INV-{}"), "id"),
    "UUIDs": ("x", [uuid.uuid5(uuid.NAMESPACE_DNS, one) for one in COMMENTS], "id"),
    "hashes": ("x", [hashlib.sha1(one.encode()).hexdigest() for one in COMMENTS], "id"),
}


@pytest.mark.parametrize(("name", "cells", "kind"), KINDS.values(), ids=KINDS)
def test_a_kind_and_all_that_is_learnt_do_not_depend_on_the_order_of_the_rows(name, cells, kind):
    layout = Layout.of(X := frame(cells, name))
    assert layout.kinds[name] == kind
    np.testing.assert_equal(
        Layout.of(X.sample(frac=1, random_state=0)).to_state(), layout.to_state()
    )
    assert len(layout.read(X)) == len(X)


@pytest.mark.parametrize(
    "cells",
    [
        *map(each, ["₹{}", "{} USD", "{}元", "{}kg", "{:,}.00", "{:09}"]),
        [one.replace(",", ".") for one in each("{:,} €")],
        pd.array(AMOUNTS, "Int64"),
        pd.array(AMOUNTS, "int64[pyarrow]"),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_spelled_numbers_have_the_features_of_typed_ones(cells):
    expected = features(Layout.of(frame(AMOUNTS)), frame(AMOUNTS))
    layout = Layout.of(frame(cells))
    assert features(layout, frame(cells)) == features(layout, frame(AMOUNTS)) == expected


@pytest.mark.parametrize(
    ("fitted", "cells", "stray"),
    [
        (DAYS.strftime("%d/%m/%Y"), ["02/11/2025"], "12/25/2025"),
        (DAYS, ["2025-11-02"], "2025-11-02 10:00 XYZ"),
        (each("{:,}.00", AMOUNTS // 180), ["4,250", "4250 USD", "04250", "4250."], "12,5"),
        (each("${}"), ["50000"], "€50000"),
        (AMOUNTS, ["50000"], "about 50000"),
    ],
)
def test_a_cell_that_does_not_fit_is_counted_and_changes_no_other_row(fitted, cells, stray):
    layout = Layout.of(frame(fitted))
    with pytest.warns(ColumnWarning, match=f"'x', 2 of {len(cells) + 2} cells are not written"):
        found = features(layout, frame([stray, stray, *cells]))
    assert found[2:] == features(layout, frame(cells[:1])) * len(cells)


@pytest.mark.parametrize(
    ("fitted", "later", "message"),
    [
        (COMMENTS, [None] * 50, "50 of 50 cells are empty"),
        (COMMENTS, [" "], "1 of 1 cells are empty"),
        (["red", "green", None] * 100, [np.nan] * 50, "50 of 50 cells are empty"),
        (AMOUNTS, [*AMOUNTS[:25], *[None] * 25], "25 of 50 cells are empty"),
        (DAYS, [np.nan] * 50, "50 of 50 cells are empty"),
        (AMOUNTS, AMOUNTS * 100, "300 of 300 cells are far"),
        (AMOUNTS, AMOUNTS / 1000, "300 of 300 cells are far"),
        (AMOUNTS, [5e7], "1 of 1 cells are far"),
        (DAYS, DAYS - pd.Timedelta(days=20_000), "300 of 300 cells are far"),
        ([None] * 50, COMMENTS, "300 of 300 cells are filled"),
    ],
)
def test_a_column_that_has_changed_is_named(fitted, later, message):
    with pytest.warns(ColumnWarning, match=f"'x', {message}"):
        Layout.of(frame(fitted)).read(frame(later))


def test_ordinary_rows_give_no_warning_together_or_alone():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"tail": rng.lognormal(0, 2, 300), "even": rng.random(300), "body": COMMENTS})
    X["rare"] = np.where(rng.random(300) < 0.05, AMOUNTS, 0)
    X["gaps"] = np.where(rng.random(300) < 0.1, np.nan, AMOUNTS)
    X["words"] = np.where(rng.random(300) < 0.2, "unknown", each("{}"))
    X["later"] = DAYS.sort_values()
    layout = Layout.of(X[:150])
    for rows in (X[150:], *(X[row : row + 1] for row in range(150, 300))):
        layout.read(rows)


def test_rows_of_weight_0_are_no_rows():
    X = frame([*AMOUNTS[:100], *AMOUNTS[100:] * 1000]).assign(body=COMMENTS[:100] + [None] * 200)
    layout = Layout.of(X, weights := np.arange(300) < 100)
    np.testing.assert_equal(layout.to_state(), Layout.of(X[:100]).to_state())
    assert len(layout.read(X, weights)) == 300


def test_a_column_that_was_empty_is_settled_later_and_leaves_the_others_as_they_are():
    first = Layout.of(frame(AMOUNTS).assign(body=each("late {} again", range(300)), a=np.nan))
    layout = first.settled(frame(COMMENTS).assign(a=COMMENTS))
    assert layout.kinds == {"body": "text", "x": "number", "a": "text"}
    assert [column.name for column in layout.text_columns] == ["body", "a"]
    np.testing.assert_equal(layout.to_state()[:2], first.to_state()[:2])


@pytest.mark.parametrize("n_rows", [1, 2, 150, 300])
def test_no_single_cell_is_stored(n_rows):
    stored = pickle.dumps(Layout.of(frame(AMOUNTS[:n_rows])).to_state())
    assert not any(np.float64(one).tobytes() in stored for one in AMOUNTS)


def test_an_outlier_does_not_merge_the_other_values():
    X = frame([200, *range(1995, 2016)])
    assert len(set(Layout.of(X).read(X).cells[-1].codes)) == len(X)


def test_records_and_a_dict_of_columns_are_read_as_the_frame():
    X = frame(AMOUNTS).assign(body=COMMENTS, day=DAYS, shop=["a", None] * 150)
    layout = Layout.of(X)
    for plain in (X.to_dict("records"), X.to_dict("list")):
        assert list(layout.read(plain)) == COMMENTS
        assert features(layout, plain) == features(layout, X)
        assert list(layout.describe_cells(plain)) == list(layout.describe_cells(X))


def test_the_types_of_polars():
    def kind(cells, dtype=None):
        return Layout.of(pl.DataFrame({"t": "a", "x": pl.Series(cells, dtype=dtype)})).kinds["x"]

    assert kind([5, None, 2**100], pl.Int128) == "number"
    assert kind([["a", "b"]] * 2, pl.Array(pl.String, 2)) == "text"
    assert kind([True, None]) == "category"
    assert kind([*DAYS.date, None]) == "date"
    for cells, dtype in (([{"a": 1, "b": 2}], None), ([[1, 2]], pl.Array(pl.Int8, 2))):
        with pytest.raises(ValueError, match="In the column 'x'"):
            kind(cells, dtype)


def test_a_column_of_format_3_reads_dates_as_it_did():
    old = {"name": "x", "kind": "date", "n_words": 0, "decimal_comma": None, "day_first": False}
    old |= {
        "marks": np.linspace(0, 4e9, 99),
        "ranks": np.linspace(0, 1, 99),
        "amounts": np.ones(99),
    }
    layout = Layout.from_state(with_layout({"_declared": {"layout": [old]}})["_declared"]["layout"])
    cells = ["12/31/65", "2026-03-04 10:00 UTC+8", "2026-03-04 10:00 PST"]
    meant = pd.DatetimeIndex(["2065-12-31 00:00", "2026-03-04 18:00", "2026-03-04 10:00"])
    assert_array_equal(*(layout.read(frame(one)).cells[0].codes for one in (cells, meant)))
