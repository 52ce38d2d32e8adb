from fractions import Fraction

import numpy as np
import pytest

from agentlab.errors import InputError
from agentlab.model.checks import check_rows, check_size, check_values


@pytest.mark.parametrize("values", [["a"], range(32), [1, "1"], np.arange(3), (0.5, np.float32(2))])
def test_valid_values(values):
    check_values("X", values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], "1 to 32 values, not 0"),
        (range(33), "1 to 32 values, not 33"),
        ("ab", "not 'ab'"),
        ([1, 1.0], "1.0 twice"),
        ([float("nan")], "not text or a finite number"),
        ([10**400], "not text or a finite number"),
        ([None], "not text or a finite number"),
    ],
)
def test_invalid_values(values, message):
    with pytest.raises(InputError, match=f"variable 'X' .*{message}"):
        check_values("X", values)


def test_size_limit():
    check_size("X", [32] * 3, 32)
    with pytest.raises(InputError, match="2,097,152 cells; the limit is 1,048,576"):
        check_size("X", [32] * 4, 2)
    with pytest.raises(InputError, match=r"about 10\^4515 cells"):
        check_size("X", [32] * 3000, 1)


@pytest.mark.parametrize(
    "row",
    [
        [0.33, 0.33, 0.33],
        [0.333333] * 3,
        [0.17, 0.17, 0.67],
        [0.143] * 7,
        [Fraction(1, 3), Fraction(2, 3)],
        np.full(7, 1 / 7, dtype=np.float32),
        np.array([True, False]),
    ],
)
def test_rounded_rows_are_scaled_once(row):
    rows = check_rows("X", [], len(row), row)
    exact = np.array([row], dtype=float)
    np.testing.assert_allclose(rows, exact / exact.sum(), rtol=1e-14)
    assert check_rows("X", [], len(row), rows.tolist()).tolist() == rows.tolist()


@pytest.mark.parametrize("decimals", range(2, 9))
def test_honest_rounding_is_accepted(decimals):
    rows = np.random.default_rng(decimals).dirichlet([2] * 5, 200).clip(0.01)
    rows /= rows.sum(axis=1, keepdims=True)
    checked = check_rows("X", [200], 5, rows.round(decimals).tolist())
    np.testing.assert_allclose(checked, rows, atol=3 * 10.0**-decimals)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0.5, 0.49, 0], "sums to 0.99, not 1"),
        ([0.3, 0.3, 0.3], "sums to 0.9, not 1"),
        ([0.5, 0.500002, 0], "sums to 1.000002, not 1"),
        ([0, 0, 0], "sums to 0, not 1"),
        ([-0.5, 0.5, 1], "holds -0.5, which is not a probability"),
        ([np.nan, 0.5, 0.5], "holds nan, which is not a probability"),
        ([np.inf, -np.inf, 1], "holds inf, which is not a probability"),
    ],
)
@pytest.mark.parametrize("kind", [list, np.array])
def test_a_bad_row_is_named(row, message, kind):
    with pytest.raises(InputError) as caught:
        check_rows("X", [2], 3, kind([[1.0, 0.0, 0.0], row]))
    assert str(caught.value) == f"variable 'X', row 2 {message}"


def test_an_array_is_copied_only_if_its_owner_can_change_it():
    table = np.array([[0.25, 0.75]])
    rows = check_rows("X", [], 2, table)
    table[0] = 0
    assert rows.tolist() == [[0.25, 0.75]]
    assert not rows.flags.writeable
    assert check_rows("X", [], 2, rows) is rows
