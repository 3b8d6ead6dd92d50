import pytest

from mdem_ref.base.dates import DatePattern
from weka_bridge.jvm import java_class

CASES = {
    "yyyy-MM-dd'T'HH:mm:ss": ["2021-03-04T05:06:07", "2021-3-4T5:6:7", "2021-03-04T24:00:00"],
    "yyyy-MM-dd": ["2024-02-29", "2023-02-29", "1500-03-01", "0021-01-01", "1582-10-15"],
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


@pytest.mark.weka
@pytest.mark.parametrize("pattern", CASES)
def test_dates_equal_wekas(pattern):
    attribute = java_class("weka.core.Attribute")("when", pattern)
    for text in CASES[pattern]:
        try:
            expected = attribute.parseDate(text)
        except java_class("java.text.ParseException"):
            expected = None
        assert DatePattern(pattern).milliseconds(text) == expected, text


def test_text_after_a_date_is_not_dropped():
    assert DatePattern("yyyy-MM-dd").milliseconds("1970-01-02") == 86_400_000
    assert DatePattern("yyyy-MM-dd").milliseconds("1970-01-02 12:30") is None
