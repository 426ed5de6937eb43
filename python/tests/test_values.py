"""What becomes of values on their way in and out."""

import json

import numpy
import pandas
import pytest

import amlherd
from amlherd._values import to_json, to_table


def frame_of(params, texts=(), **fields):
    items = [
        {"item": n, "state": "waiting", "params": each, "metric": None, "outputs": {}, "attempts": [], **fields}
        for n, each in enumerate(params)
    ]
    return amlherd.Result({}, items, None, texts).to_pandas()


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        ([1, None, 3], ["1", "", "3"]),
        ([1.0, 2.0], ["1.0", "2.0"]),
        ([0.5, numpy.nan, numpy.inf], ["0.5", "", "inf"]),
        (numpy.array([0.1], dtype="float32"), ["0.1"]),
        (pandas.array([2**60 + 1, None], dtype="Int64"), [str(2**60 + 1), ""]),
        ([True, False], ["true", "false"]),
        (pandas.to_datetime(["2026-03-29", None]), ["2026-03-29", ""]),
        (pandas.Categorical(["nan", " b "]), ["nan", " b "]),
        ([[64, numpy.int64(32)], {"a": None}], ["[64, 32]", '{"a": null}']),
    ],
)
def test_a_column_goes_in_as_a_person_would_type_it(column, texts):
    assert [row["x"] for row in to_table(pandas.DataFrame({"x": column})).rows] == texts


def test_a_named_index_is_a_column_and_whole_numbers_stay_whole_beside_fractions():
    frame = pandas.DataFrame({"store": ["a"], "n": [1], "lr": [0.5]}).set_index("store")
    assert to_table(frame).rows == [{"store": "a", "n": "1", "lr": "0.5"}]


def test_a_batch_may_hold_numpy_and_pandas():
    written = {"matrix": {"lr": numpy.logspace(-2, -1, 2), "n": range(2)}, "rows": pandas.DataFrame({"a": [1]})}
    assert json.loads(to_json(written)) == {"matrix": {"lr": [0.01, 0.1], "n": [0, 1]}, "rows": [{"a": "1"}]}


@pytest.mark.parametrize(
    "rows", ["rows.csv", {"a": [1]}, [{"f": len}], [{"s": {1, 2}}], pandas.DataFrame([[1, 2]], columns=["a", "a"])]
)
def test_refuses_rows_that_would_be_misread(rows):
    with pytest.raises(amlherd.Problem):
        to_table(rows)


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1", "-20"], [1, -20]),
        (["1e-3", "0.5", "2"], [0.001, 0.5, 2.0]),
        (["true", "false"], [True, False]),
        (["007", "8"], ["007", "8"]),
        (["1.9", "1.10"], ["1.9", "1.10"]),
        (["1", "no"], ["1", "no"]),
        (["1" * 25], ["1" * 25]),
    ],
)
def test_a_column_comes_back_as_numbers_if_nothing_is_lost(texts, values):
    got = frame_of([{"x": text} for text in texts]).x.tolist()
    assert (got, list(map(type, got))) == (values, list(map(type, values)))


def test_an_empty_value_is_missing_and_text_that_went_in_stays_text():
    frame = frame_of([{"n": "3", "zip": "90210"}, {"n": "", "zip": "10115"}], texts={"zip"})
    assert (frame.n.sum(), frame.n.isna().tolist(), frame.zip.tolist()) == (3, [False, True], ["90210", "10115"])


def test_a_parameter_hides_no_column_and_shows_what_a_retry_rule_made_of_it():
    attempt = {"job": "j", "overrides": {"params": {"size": "32"}}}
    frame = frame_of([{"state": "Ohio", "size": "64"}], attempts=[attempt])
    assert frame.loc[0, ["state", "params.state", "size"]].tolist() == ["waiting", "Ohio", 32]
    assert frame_of([]).empty
