from html.parser import HTMLParser

import pandas as pd
import pytest
from support.clusterers import CLUSTERERS, make_customers, make_estimator

import ampdc
from ampdc.exceptions import MissingRowsError

MARKUP = '<script>"&'

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def render_report(tmp_path):
    def render_page(model, table, **options):
        ampdc.report.write_report(model, table, tmp_path / "page.html", **options)
        return Page(tmp_path / "page.html")

    return render_page


@pytest.mark.parametrize("method", CLUSTERERS)
def test_a_report_is_self_contained_and_escaped(method, render_report):
    table = make_customers().rename(columns={"age": MARKUP, "member": "आय 顧客\x01"})
    table = table.replace("Oslo", "<iframe>").assign(**{"<object>": ["<embed>", "b", "c"] * 30})
    model = make_estimator(method, ignore=["<object>"]).fit(table).rename_clusters({0: "<audio>"})
    page = render_report(model, table, title="</title><video>{{ 1 }}", outcomes=["<object>"])
    assert not page.tags & {"script", "iframe", "object", "embed", "audio", "video"}
    for text in (MARKUP, "<iframe>", "<object> = <embed>", "<audio>", "<video>{{ 1 }}"):
        assert text in page.text
    assert {link.partition(",")[0] for link in page.links} == {"data:image/svg+xml;base64"}


def test_sections_follow_the_verdict(render_report):
    table = make_customers().assign(churned=[True, False] * 45)
    model = ampdc.DensityPeaks(ignore=["churned"]).fit(table)
    text = render_report(model, table, outcomes=["churned"]).text
    headings = "Outcomes", "Number of clusters", "Column importance", "Rules", "Profiles", "Columns"
    offsets = [text.index(part) for part in (model.describe().headline, *headings)]
    assert offsets == sorted(offsets)
    assert "town == 'Oslo'" in text


def test_rows_appear_only_on_request(render_report, tmp_path):
    outlier = {"town": "Quito", "salary": 987_654.0, "member": True, "age": 111.5}
    table = pd.concat([make_customers(), pd.DataFrame([outlier])], ignore_index=True)
    table = table.assign(note="classified", spend=[*range(90), 4321.5])
    model = ampdc.KPrototypes(4, ignore=["note", "spend"], random_state=0).fit(table)
    private = render_report(model, table, outcomes=["spend"]).text
    complete = render_report(model, table, outcomes=["spend"], include_rows=True).text
    for text in ("Exemplar", "Quito", "987,654", "111.5", "4322"):
        assert text in complete
        assert text not in private
    assert "classified" not in complete
    ampdc.KPrototypes(3).fit(make_customers()).save(tmp_path / "model")
    with pytest.raises(MissingRowsError, match="include_rows=True"):
        render_report(ampdc.load(tmp_path / "model"), table, include_rows=True)


def test_a_report_on_new_rows_counts_those_rows(render_report, tmp_path):
    ampdc.DensityPeaks(3).fit(make_customers()).save(tmp_path / "model")
    text = render_report(
        ampdc.load(tmp_path / "model"), make_customers(1).query("town != 'Lima'")
    ).text
    assert "in 60 rows" in text
    assert "fitted to 90 rows" in text
    assert "No row of this table belongs to it." in text


@pytest.mark.parametrize(
    ("values", "k", "expected"),
    [([1.5], None, "No cluster structure"), ([-1e300, 0.5, 1.5, 1e300, None], 3, "1e+300")],
)
def test_degenerate_tables(values, k, expected, render_report):
    table = pd.DataFrame({"x": values})
    assert expected in render_report(ampdc.AMDPC(k).fit(table), table, include_rows=True).text


def test_a_failed_report_keeps_the_old_page(tmp_path):
    path = tmp_path / "page.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="missing columns"):
        ampdc.report.write_report(
            ampdc.AMDPC(3).fit(make_customers()), make_customers()[["age"]], path
        )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
