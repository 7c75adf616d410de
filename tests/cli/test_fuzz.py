"""Whatever a table holds comes back whole, and a damaged one gets an error that names the file."""

import csv
import io
import json
import zipfile

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sklearn_sentemb._cli.sheets.reader import DataFile, Wanted, read_sheets
from tests.cli.test_tables import FORMS, FRAME
from tests.fuzzing import EDITS, edited

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AWKWARD = [*"ab é好😀,;|\t\n\"'\\{[=#", "\r\n", "\x85", "\u2028", "text", '""', ", "]
TEXTS = st.lists(st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join), min_size=1)


def workbook():
    FRAME.to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


SAMPLES = FORMS | {"xlsx": workbook(), "fasttext": b"__label__a good film\n__label__b dull\n"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "table"

    def read(content, column="text", **options):
        path.write_bytes(content)
        (table,) = read_sheets(DataFile(str(path), **options), Wanted([column], [], keeps_all=True))
        return table

    return read


@pytest.mark.parametrize("separator", ",;|\t")
@given(TEXTS, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_what_csv_writes_is_read_back(read, separator, texts, quoting):
    writer = csv.writer(content := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([("id", "text"), *enumerate(texts)])
    is_ambiguous = separator == "\t" and any("\t" in text and "\n" in text for text in texts)
    assume(not is_ambiguous)  # With two stray quotes around whole rows.
    assert read(content.getvalue().encode()).texts("text") == texts


@given(TEXTS, st.booleans())
def test_what_json_writes_is_read_back(read, texts, as_ascii):
    lines = (json.dumps({"id": 1, "text": text}, ensure_ascii=as_ascii) for text in texts)
    assert read("\n".join(lines).encode()).texts("text") == texts


def check_damage(read, content, **options):
    try:
        table = read(content, **options)
    except ValueError as error:
        message = str(error)
    else:
        assert len(table.kept[0][1]) == len(table.numbers) > 0
        return
    assert message.startswith("Cannot read")


@pytest.mark.parametrize("form", SAMPLES)
@settings(max_examples=40)
@given(EDITS)
def test_damaged_files(read, form, edits):
    check_damage(read, edited(SAMPLES[form], edits))


@settings(max_examples=60)
@given(st.data())
def test_workbooks_with_a_damaged_part(read, draws):
    source = zipfile.ZipFile(io.BytesIO(SAMPLES["xlsx"]))
    damaged = draws.draw(st.sampled_from(source.namelist()))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            part = source.read(name)
            archive.writestr(name, edited(part, draws.draw(EDITS)) if name == damaged else part)
    check_damage(read, content.getvalue())


@given(st.lists(st.sampled_from([*AWKWARD, "\r", "\0", "1", "]", "}", ":"])), st.booleans())
def test_noise(read, pieces, has_header):
    column = "text" if has_header else "1"
    check_damage(read, "".join(pieces).encode(), column=column, has_header=has_header)


def test_json_that_nests_without_end(read):
    with pytest.raises(ValueError, match="Cannot read"):
        read(b'{"text": ' + b"[" * 100_000)
