import numpy as np
import pytest

from mdem_ref.base.dates import DatePattern, as_java_reads
from mdem_ref.base.shapes import Shapes
from weka_bridge.jvm import java_class

CASES = {
    "yyyy-MM-dd'T'HH:mm:ss": ["2021-03-04T05:06:07", "2021-3-4T5:6:7", "2021-03-04T24:00:00"],
    "yyyy-MM-dd": ["2024-02-29", "2023-02-29", "1500-03-01", "0021-01-01", "1500-02-29"],
    "yyyy/MM/dd": [f"1582/10/{day}" for day in range(33)],
    "yyyyMMddHHmm": ["202103040506"],
    "dd/MM/yy": ["01/02/99", "01/02/03", "01/02/1903", "01/13/03"],
    "EEE, d MMM yyyy HH:mm:ss Z": ["Wed, 4 Jul 2001 12:08:56 -0700", "Thu, 4 Jul 2001 1:0:0 +0000"],
    "MMMM d, yyyy h:mm a": [
        "July 4, 2001 12:08 AM",
        "july 4, 2001 12:08 PM",
        "May 4, 2001 0:08 PM",
    ],
    "yyyy-MM-dd'T'HH:mm:ss.SSSXXX": ["2001-07-04T12:08:56.235+05:30", "2001-07-04T12:08:56.5Z"],
    "yyyy-DDD kk 'o''clock' z": ["2020-366 24 o'clock UTC", "2021-366 01 o'clock UTC"],
    "HH:mm": ["23:59", "23:60"],
}


def read(pattern, text, **how):
    (found,) = DatePattern(pattern).milliseconds(Shapes([text]), **how)
    return None if np.isnan(found) else found


@pytest.mark.weka
@pytest.mark.parametrize("pattern", CASES)
def test_dates_equal_wekas(pattern):
    attribute = java_class("weka.core.Attribute")("when", pattern)
    for text in CASES[pattern]:
        try:
            expected = attribute.parseDate(text)
        except java_class("java.text.ParseException"):
            expected = None
        assert read(pattern, text, as_java=True) == expected, text


@pytest.mark.weka
@pytest.mark.parametrize("pattern", [*CASES, "'Q1' yyyy年M月d日 u", "M/d/yyyy K:mm a"])
def test_a_column_of_dates_and_near_misses_equals_wekas(pattern):
    attribute, random = java_class("weka.core.Attribute")("when", pattern), np.random.default_rng(1)
    texts, expected = [], []
    for moment in random.uniform(-2e13, 4e12, 300):
        text = str(attribute.formatDate(moment))
        digits = [place for place, sign in enumerate(text[:19]) if sign.isdigit()]
        if random.random() < 0.5:
            place = random.choice(digits)
            text = f"{text[:place]}{random.integers(10)}{text[place + 1 :]}"
        try:
            expected.append(attribute.parseDate(text))
        except java_class("java.text.ParseException"):
            expected.append(np.nan)
        texts.append(text)
    found = DatePattern(pattern).milliseconds(Shapes(texts), as_java=True)
    wrong = ~np.isclose(found, expected, 0, 0, equal_nan=True)
    assert np.compress(wrong, texts).tolist() == []
    assert 0 < np.isnan(found).sum() < len(found) / 2


@pytest.mark.parametrize(
    ("fraction", "ms"), [("5", 500), ("25", 250), ("125", 125), ("999999", 999)]
)
def test_outside_arff_a_fraction_of_a_second_is_one(fraction, ms):
    texts = [f" 00:01.{fraction}Z", "00:02.007Z"]
    assert DatePattern("mm:ss.SSSX").milliseconds(Shapes(texts)).tolist() == [1000 + ms, 2007]
    assert as_java_reads(texts, Shapes(texts)).tolist() == [f"00:01.{ms}Z", texts[1]]


def test_text_after_a_date_is_not_dropped():
    assert read("yyyy-MM-dd", "1970-01-02") == 86_400_000
    assert read("yyyy-MM-dd", "1970-01-02 12:30") is None
