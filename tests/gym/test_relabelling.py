import numpy as np
import pytest
from gymnasium import spaces

from agentlab import InputError
from agentlab.gym.relabelling import relabelling

HOWS = ["mirrored", "permuted"]


def random_box(rng, dtype):
    """Each dimension is an interval, a point, a half-line or a line."""
    low = rng.integers(-3, 3, size := rng.integers(1, 5)).astype(float)
    high = low + rng.integers(0, 4, size)
    low[rng.random(size) < 0.3], high[rng.random(size) < 0.3] = -np.inf, np.inf
    return spaces.Box(low, high, dtype=dtype, seed=int(rng.integers(2**31)))


@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.int8])
@pytest.mark.parametrize("how", HOWS)
def test_relabelling_a_box_is_one_to_one(how, dtype):
    """Done often enough, a one-to-one relabelling of up to four dimensions is undone."""
    rng, moved = np.random.default_rng(0), 0
    for box in (random_box(rng, dtype) for _ in range(60)):
        relabel = relabelling(box, how)
        for action in np.clip(rng.integers(-20, 20, (4, *box.shape)) / 4, box.low, box.high):
            path = [action.astype(dtype)]
            for _ in range(2 if how == "mirrored" else 12):
                path.append(relabel(path[-1]))
            assert all(map(box.contains, path))
            assert path[-1] == pytest.approx(path[0]), box
            moved += not np.allclose(path[0], path[1])
    assert moved > 40


def test_mirroring_reverses_whole_numbers_exactly():
    relabel = relabelling(spaces.Box(0, 10, (1,), np.uint8), "mirrored")
    assert [relabel([a]).item() for a in range(11)] == list(range(10, -1, -1))


def test_a_half_line_is_moved_everywhere():
    relabel = relabelling(spaces.Box(0, np.inf, (1,)), "mirrored")
    assert [relabel([a]).item() for a in (0, 0.5, 1, 3)] == [1, 1.5, 0, 2]


def test_each_part_of_an_action_is_relabelled():
    pair = spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(0, 4)])
    moved = relabelling(spaces.Dict(pair=pair), "mirrored")({"pair": (1, [1.0])})
    assert moved == {"pair": (3, [3.0])}
    with pytest.raises(InputError, match="actions must be"):
        relabelling(spaces.Text(3), "mirrored")
