import math
import time

import pandas as pd
import pytest

from sklearn_sentemb._features.dates import DateFormat, DurationFormat

MOMENTS = pd.date_range("2025-01-02 00:07", periods=90, freq="5801min")


def seconds(moment):
    return pd.Timestamp(moment).timestamp()


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %I:%M:%S %p", "%Y%m%dT%H%M", "%G-W%V-%uT%H:%M"],
        *["%d/%b/%y %I:%M %p", "%a %b %d %H:%M:%S +0000 %Y", "%d/%b/%Y:%H:%M:%S +0000"],
        *["%A, %B %d, %Y at %I:%M %p", "%a, %d %b %Y %H:%M:%S GMT", "%H:%M %d/%m/%Y"],
        *["%d.%m.%Y %H.%M", "%d.%m.%y, %H:%M Uhr", "%m/%d/%y %H:%M", "%y-%m-%d %H:%M"],
        *["%Y年%m月%d日 %H时%M分", "%Y年%m月%d日%H:%M", "%Y. %m. %d. %H:%M"],
        *["%y年%m月%d日 %H:%M", "%d.%m.%Y %H.%M.%S", "%Y-%m-%d (%a) %H:%M"],
    ],
)
def test_a_column_of_times_is_read(form):
    cells = MOMENTS.strftime(form)
    written = DateFormat.of(cells)
    assert list(map(written.read, cells)) == list(map(seconds, MOMENTS))
    assert DateFormat.of(cells[::-1]) == written


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("31-Dec-26", "2026-12-31"),
        ("Dec-26", "2026-12-01"),
        ("2026-12", "2026-12-01"),
        ("12/2026", "2026-12-01"),
        ("2026年12月", "2026-12-01"),
        ("2026-W10", "2026-03-02"),
        ("March 3rd, 2025 3:05 p.m.", "2025-03-03 15:05"),
        ("31. Januar 2026", "2026-01-31"),
        ("mardi 3 février 2026", "2026-02-03"),
        ("3 de marzo de 2026", "2026-03-03"),
        ("２０２６／１／５", "2026-01-05"),
        ("2026/12/1 下午3:00:00", "2026-12-01 15:00"),
        ("2026年12月1日 星期二 上午12:30", "2026-12-01 00:30"),
        ("2026年12月1日下午3点", "2026-12-01 15:00"),
        ("12/31/65", "1965-12-31"),
        ("2026-03-04 10:00 UTC+8", "2026-03-04 02:00"),
        ("Mar 4, 2026 10:00 GMT+0100", "2026-03-04 09:00"),
        ("2026/03/04 10:00:00 AM GMT+5:30", "2026-03-04 04:30"),
        ("Wed Mar 04 2026 10:00:00 GMT-0500 (Eastern Standard Time)", "2026-03-04 15:00"),
        ("2026-03-04 10:00 PST", "2026-03-04 18:00"),
    ],
)
def test_a_date_is_read_on_its_own(cell, moment):
    assert DateFormat().read(cell) == seconds(moment)


@pytest.mark.parametrize(
    "cell", ["03/04/2026", "1.2.3", "Dec 26", "5 out of 10", "10:30", "46033", "2026-01-05 is fine"]
)
def test_what_is_no_sure_date(cell):
    assert math.isnan(DateFormat().read_loosely(cell))


def test_a_date_outlives_another_order_and_a_zone_or_time_that_is_not_known():
    written = DateFormat(day_first=True)
    for cell in ("12/25/2025", "25/12/2025 00:00 XYZ", "25/12/2025 25:61"):
        assert math.isnan(written.read(cell))
        assert written.read_loosely(cell) == seconds("2025-12-25")


def test_most_dates_decide_the_order_and_the_century():
    assert DateFormat.of(["12/25/2025", "25/11/2025", "26/11/2025"]).day_first
    for years in (range(1935, 2006), range(2025, 2056)):
        cells = [f"31/12/{year % 100:02}" for year in years]
        expected = [seconds(f"{year}-12-31") for year in years]
        assert list(map(DateFormat.of(cells).read, cells)) == expected


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The zone cannot be changed.")
def test_the_zone_of_the_machine_does_not_count(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CST-8")
        time.tzset()
        found = [DateFormat().read(f"Jan 4, 2026 10:00 {zone}") for zone in ("CST", "")]
    time.tzset()
    assert found == [seconds("2026-01-04 16:00"), seconds("2026-01-04 10:00")]


@pytest.mark.parametrize(
    "column",
    [
        {"1h 30m": 5400, "45 min": 2700, "2 days": 172_800, "1小时5分钟": 3900},
        {"PT1H30M": 5400, "P1DT2H": 93_600, "PT0.5S": 0.5},
        {"2 days 04:00:00": 187_200, "-1 days +23:00:00": -3600, "1 day, 0:00:01": 86_401},
        {"59:30": 3570, "1:02:03": 3723, "36:00:00": 129_600},
        {"10:30": 37_800, "12:05 AM": 300, "1:00 p.m.": 46_800, "下午3:00": 54_000},
    ],
    ids=lambda column: next(iter(column)),
)
def test_durations_and_times_of_day_are_seconds(column):
    assert list(map(DurationFormat.of(column).read, column)) == list(column.values())
