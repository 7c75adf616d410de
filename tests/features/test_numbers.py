import math
from decimal import Decimal

import pytest

from sklearn_sentemb._features.numbers import NumberFormat

COLUMNS = [
    {"1,200.50": 1200.5, "7": 7, "4,250": 4250, ".5": 0.5, "1e-3": 0.001, "+2": 2},
    {"1.200,50": 1200.5, "4.250": 4250, "4,250": 4.25, "4.000": 4000, "12,-": 12},
    {"(500)": -500, "12.5-": -12.5, "−3": -3, "-$50": -50, "$-5": -5, "($1,200)": -1200},
    {"04250": 4250, "4250.": 4250, "１２３．５": 123.5, "٤٢": 42, "'-5": -5, "\u200e-6": -6},
    {"1 234 567,8": 1234567.8, "12\u202f000": 12000, "1 234,567": 1234.567},
    {"CHF 1'234.50": 1234.5, "CHF 12’000": 12000, "CHF-3.50": -3.5, "Fr. 12.–": 12},
    {"₹1,22,546": 122546, "Rs.500": 500, "INR 12,34,567.50": 1234567.5},
    {"12.5元": 12.5, "1.2万元": 12000, "￥3": 3, "2亿": 2e8},
    {"12.5 EUR": 12.5, "USD 12.50": 12.5, "R$ 7": 7, "$1.2M": 1.2e6, "3 zł": 3},
    {"850": 850, "1.2K": 1200, "3.4M": 3.4e6},
    {"122.5kg": 122.5, "3 KG": 3, "7 kg": 7, "4": 4},
    {"12 m": 12, "3.5 m": 3.5},
    {"300 K": 300, "273.15 K": 273.15},
    {"54 m²": 54, "120m2": 120},
    {"1 star": 1, "5 stars": 5},
    {"12,5 %": 12.5, "-3%": -3},
    {"4.250 €": 4250, "900 €": 900},
    {"4.250 €": 4250, "12.000 €": 12000},
    {"4.250": 4250, "900": 900},
    {"4.250": 4.25, "0.125": 0.125, "900": 900},
    {"4.250": 4.25, "1.125": 1.125},
    {"1,250": 1250, "2,375": 2375},
    {"1,250": 1.25, "0,375": 0.375},
    {"1,5": 1.5, 4.125: 4.125, Decimal("2.500"): 2.5},
]


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: next(iter(column)))
def test_a_column_is_read_in_its_own_format(column):
    written = NumberFormat.of(column)
    assert list(map(written.read, column)) == pytest.approx(list(column.values()))
    assert NumberFormat.of(reversed(column)) == written


@pytest.mark.parametrize(
    "cell",
    [
        *["", "-", "about 12", "room 101", "T-12", "CAD-12", "1.2.3", "555 123 4567", "1,23,4"],
        *["10-20", "3+", "<5", "12 kg", "2026-01-05", "1/2", "--5", "inf", "9" * 500, None, True],
    ],
    ids=lambda cell: repr(cell)[:20],
)
def test_what_is_no_number(cell):
    assert math.isnan(NumberFormat().read(cell))


def test_another_mark_unit_or_currency_does_not_fit():
    dollars, weights = (
        NumberFormat.of(["$1.50"]),
        NumberFormat.of(["1 kg", "2 kg", "3 kg", "500 g"]),
    )
    assert dollars.read("4250 USD") == 4250
    assert all(map(math.isnan, [dollars.read("12,5"), dollars.read("€3"), weights.read("5 lb")]))
    assert weights.read("500 g") == 0.5


def test_one_stray_cell_does_not_decide_the_mark():
    thousands = [f"{number:,}" for number in range(500, 5000, 37)]
    assert NumberFormat.of([*thousands, "12,5"]).read("4,250") == 4250
    decimals = [f"{number / 1000:.3f}" for number in range(1000, 5000, 37)]
    assert NumberFormat.of([*decimals, "999"]).read("4.250") == 4.25


def test_a_guess_is_told():
    assert NumberFormat.of(["1,250"]).is_guess("1,250")
    assert not NumberFormat.of(["1,250", "1.5"]).is_guess("1,250")
