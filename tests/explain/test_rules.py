import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.explaining import HALVES, encode_table

from ampdc.explain.rules import SAMPLE_SIZE, extract_rules


def find_rules(table, labels=HALVES, sample_weight=None, **declarations):
    schema, columns = encode_table(pd.DataFrame(table), sample_weight, **declarations)
    return extract_rules(schema, columns, labels, int(labels.max()) + 1).to_frame()


def make_noisy_table(row_count, seed):
    """Return a table of every plain kind, and labels that depend on random columns of it."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(row_count, 7))
    bins = (latent * 1.2 + 2.5).clip(0, 4).astype(int)
    table = pd.DataFrame(
        {
            "income (k$)": np.where(latent[:, 0] > 1, np.nan, np.exp(latent[:, 1]) * 1e4),
            "tiny": latent[:, 2] * 1e-7 + 59.91,
            "town": np.array(["O'Hare", "Bern", None, "Lima", "Kyiv"])[bins[:, 3]],
            "class": pd.Categorical.from_codes(bins[:, 4], list("edcba"), ordered=True),
            "joined": np.datetime64("2020-01-01", "s") + (latent[:, 5] * 1e7).astype("m8[s]"),
            "member": latent[:, 6] > 0,
        }
    )
    return table, (latent @ rng.normal(size=(7, 4)) ** 3).argmax(axis=1)


@given(st.integers(0, 1000))
def test_precision_and_recall_are_those_of_the_printed_rule(seed):
    table, labels = make_noisy_table(300, seed)
    for rule in find_rules(table, labels).itertuples():
        is_selected, is_member = table.eval(rule.rule), labels == rule.cluster
        assert rule.precision == pytest.approx(is_member[is_selected].mean())
        assert rule.recall == pytest.approx(is_selected[is_member].mean())


def test_a_planted_rule_is_recovered_with_round_thresholds():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(18, 80, 20_000), "noise": rng.normal(size=20_000)})
    table["plan"] = rng.choice(["free", "pro", "team", "trial", "staff"], 20_000)
    expected = "plan in ['pro', 'team'] and 30 <= age < 65"
    rule = find_rules(table, table.eval(expected).to_numpy(int)).iloc[1]
    assert (rule.rule, rule.precision, rule.recall) == (expected, 1, 1)


def test_rules_ignore_row_order_and_treat_weights_as_copies():
    table, labels = make_noisy_table(2 * SAMPLE_SIZE, 0)
    rng = np.random.default_rng(1)
    copies = rng.integers(4, size=len(table))
    rows = rng.permutation(np.arange(len(table)).repeat(copies))
    expected = find_rules(table.iloc[rows], labels[rows])
    pd.testing.assert_frame_equal(find_rules(table, labels, copies), expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.where(HALVES, np.nan, np.sqrt(np.arange(200))), ["x.notna()", "x.isna()"]),
        (np.where(HALVES, 81_234.5, 43_210.5) + np.arange(200) % 7, ["x < 50000", "x >= 50000"]),
        (np.where(HALVES, 1.5e300, -1.7e308) / np.arange(1, 201), ["x < 0", "x >= 0"]),
        (pd.to_timedelta(HALVES * 100 + np.arange(200) % 7, "s"), ["x < '60s'", "x >= '60s'"]),
    ],
)
def test_conditions_use_the_units_of_the_column(values, expected):
    assert find_rules({"x": values})["rule"].tolist() == expected


@pytest.mark.parametrize("numeric_options", [False, True])
def test_a_rule_names_an_option_of_a_multilabel_column(numeric_options):
    tags = np.where(HALVES, "jazz;live", np.where(np.arange(200) % 2, "live", "studio;live"))
    rules = find_rules({"tags": tags}, multilabel=["tags"], numeric_options=numeric_options)
    assert rules["rule"].tolist() == ["'jazz' not in tags", "'jazz' in tags"]


def test_a_time_of_day_condition_may_span_midnight():
    hours = np.where(HALVES, 12, 0) + np.arange(200) % 5 - 2
    table = pd.DataFrame({"call": [dt.time(hour % 24, 30) for hour in hours.tolist()]})
    as_text = table.astype(str)
    for rule in find_rules(table).itertuples():
        np.testing.assert_array_equal(as_text.eval(rule.rule), rule.cluster == HALVES)


def test_one_cluster_needs_no_condition():
    assert find_rules({"x": [1.5, 2.5]}, np.zeros(2, int)).to_numpy().tolist() == [
        [0, "any row", 1, 1]
    ]
