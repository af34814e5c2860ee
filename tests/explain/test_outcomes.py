import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ampdc.exceptions import ParameterError
from ampdc.explain.outcomes import compare_outcomes

LABELS = np.arange(300) % 3
STATISTICS = ["mean", "ci_low", "ci_high", "table_mean", "effect_size"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "spend": np.where(rng.random(300) < 0.1, np.nan, rng.normal(50 + 5 * LABELS, 10)),
            "churned": (rng.random(300) < 0.1 + 0.2 * LABELS).astype(int),
            "plan": rng.choice(["free", "pro", "team", None], 300),
            "status": rng.integers(3, size=300),
        }
    )


def compare_columns(table, outcomes, sample_weight=None, labels=LABELS):
    return compare_outcomes(table, outcomes, labels, 3, sample_weight).to_frame()


def test_means_match_scipy(table):
    for row in compare_columns(table, ["spend"]).itertuples():
        inside, outside = (
            table.spend[m].dropna() for m in (row.cluster == LABELS, row.cluster != LABELS)
        )
        interval = stats.ttest_1samp(inside, 0).confidence_interval()
        effect = stats.ttest_ind(inside, outside).statistic * np.sqrt(
            1 / len(inside) + 1 / len(outside)
        )
        assert row[4:] == pytest.approx((inside.mean(), *interval, table.spend.mean(), effect))


def test_rates_match_scipy(table):
    result = compare_columns(table, ["plan"])
    assert len(result) == 9
    for row in result.itertuples():
        matches = table.plan.dropna() == row.level
        is_member = LABELS[matches.index] == row.cluster
        rate, other_rate = matches[is_member].mean(), matches[~is_member].mean()
        test = stats.binomtest(matches[is_member].sum(), is_member.sum())
        effect = 2 * (np.arcsin(rate**0.5) - np.arcsin(other_rate**0.5))
        assert row[4:] == pytest.approx(
            (rate, *test.proportion_ci(method="wilson"), matches.mean(), effect)
        )


def test_a_flag_has_one_rate_and_integer_codes_have_a_mean_and_rates(table):
    flags = compare_columns(table, "churned")
    assert flags["level"].tolist() == [1, 1, 1]
    np.testing.assert_allclose(flags["mean"], table.churned.groupby(LABELS).mean())
    assert compare_columns(table, [3]).query("cluster == 0")["level"].tolist() == [None, 0, 1, 2]


def test_whole_weights_equal_copies(table):
    copies = np.random.default_rng(1).integers(4, size=300)
    rows = np.arange(300).repeat(copies)[::-1]
    pd.testing.assert_frame_equal(
        compare_columns(table, table.columns, copies.astype(float)),
        compare_columns(table.iloc[rows], table.columns, labels=LABELS[rows]),
    )


def test_sampling_weights_add_no_observations(table):
    weighted = compare_columns(table, table.columns, np.full(300, 2500.5))
    np.testing.assert_allclose(
        weighted[STATISTICS], compare_columns(table, table.columns)[STATISTICS]
    )


@pytest.mark.filterwarnings("error")
def test_empty_clusters_constants_and_huge_values():
    table = pd.DataFrame({"huge": [1e300, 1.5e300, 2e300, 0.5], "flat": ["a"] * 4})
    outcomes = compare_outcomes(table, table.columns, np.array([0, 0, 0, 1]), 3)
    records = json.loads(json.dumps(outcomes.to_records(), allow_nan=False))
    assert [record["mean"] for record in records] == pytest.approx([1.5e300, 0.5, None, 1, 1, None])
    assert records[0]["ci_low"] < 1.5e300 < records[0]["ci_high"]
    assert records[1]["ci_low"] is None
    assert "flat = a: 100.0% in the whole table" in outcomes.format_text("xyz")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "not a column"),
        ("email", "neither numbers"),
        ("day", "neither"),
        ("blank", "no values"),
    ],
)
def test_unusable_outcomes_are_named(name, message):
    emails = [f"user{index}@example.com" for index in range(300)]
    days = np.datetime64("2020-01-01") + LABELS.astype("m8[D]")
    with pytest.raises(ParameterError, match=f"'{name}'.*{message}"):
        compare_columns(pd.DataFrame({"email": emails, "day": days, "blank": np.nan}), [name])
