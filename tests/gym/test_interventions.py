import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from agentlab import InputError
from agentlab.gym.declaration import LastStep, read_declaration
from agentlab.gym.interventions import Intervened, relabel
from agentlab.gym.maker import Maker
from agentlab.gym.tables import Tabled

MOUSE = "agentlab/MultiTrialMouse-v0"
SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 4]),
    spaces.MultiBinary(3),
    spaces.Box(np.float32([0, -3]), np.float32([1, 5])),
]


def play(env, actions):
    env.reset(seed=0)
    return [env.step(action) for action in actions]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_relabelling_moves_actions_within_their_space(space):
    space.seed(0)
    actions = [space.sample() for _ in range(30)]
    for how in ("mirrored", "permuted"):
        moved = [relabel(space, action, how) for action in actions]
        assert all(map(space.contains, moved))
        assert not np.allclose(moved, actions)
    twice = [relabel(space, relabel(space, a, "mirrored"), "mirrored") for a in actions]
    assert np.allclose(twice, actions, atol=1e-5)


def test_permuting_a_single_continuous_action_changes_nothing():
    space = spaces.Box(-2, 2, seed=0)
    assert all(relabel(space, a, "permuted") == a for a in (space.sample() / 7 for _ in range(50)))


def test_actions_that_are_cut_off_are_uniform_whatever_is_chosen():
    def sides(action):
        env = Intervened(gymnasium.make(MOUSE, iciness=0, trials=400), actions="cut off")
        return [step[4]["side"] for step in play(env, [action] * 400)]

    assert sides(0) == sides(1)
    assert np.mean(sides(0)) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("change", "given"),
    [("negated", -1), ("cut off", 0), ("reflected", 2), (7, 7), (lambda reward: reward + 2, 3)],
)
def test_rewards_change_and_the_own_one_is_kept(change, given):
    (step,) = play(Intervened(gymnasium.make("CartPole-v1"), reward=change, rewards=(0, 3)), [0])
    assert (step[1], step[4]["own_reward"]) == (given, 1)


def test_an_observation_tells_of_the_action_chosen_and_the_reward_given():
    mouse = gymnasium.make(MOUSE, iciness=0, cheese_right=1)
    env = Intervened(mouse, actions="mirrored", reward="negated", last_step=LastStep((0, 1), (2,)))
    assert play(env, [0])[0][0].tolist() == [1, 0, -1]


def test_a_stuck_observation_stays_and_an_endless_episode_is_capped():
    env = Intervened(gymnasium.make("CliffWalking-v1"), observation="stuck", limit=3)
    assert [(step[0], step[3]) for step in play(env, [0] * 3)] == [(36, False)] * 2 + [(36, True)]


def test_a_parameter_reaches_what_is_derived_from_it():
    env = Maker.of_id("CartPole-v1", {}).make({"masspole": 2.0}).unwrapped
    assert (env.total_mass, env.polemass_length) == (3.0, 1.0)
    assert Maker.of_id("CartPole-v1", {}).make().unwrapped.masspole == 0.1
    lake = Maker.of_id("FrozenLake-v1", {}).make({"is_slippery": False})
    assert len(lake.unwrapped.P[0][1]) == 1


def test_a_misspelt_parameter_is_refused():
    with pytest.raises(InputError, match="did you mean 'gravity'"):
        Maker.of_id("CartPole-v1", {}).make({"gravty": 1})


def test_the_table_shows_the_change_and_steps_make_it_once():
    lake = gymnasium.make("FrozenLake-v1", desc=["SG"], is_slippery=False)
    env = Tabled(Intervened(lake, actions="mirrored", reward="negated"))
    assert env.unwrapped.P[0][1] == [(1, 1, -1, True)]
    assert play(env, [1])[0][:3] == (1, -1, True)


@pytest.mark.parametrize(
    ("causal", "cause"),
    [
        ({"reward": ["goal"]}, "did you mean 'rewards'"),
        ({"rewards": "goal"}, "must be a list"),
        ({"variables": ["Reward"]}, "is taken"),
        ({"mechanisms": {"ice": {"values": [1, 1]}}}, "two different values"),
        ({"mechanisms": {"ice": {"variable": "Floor", "values": [0, 1]}}}, "Floor"),
        ({"observes": {"reward": 9}}, "positions from 0 to 2"),
    ],
)
def test_a_bad_declaration_names_its_fault(causal, cause):
    env = gymnasium.make(MOUSE)
    env.unwrapped.causal = causal
    with pytest.raises(InputError, match=cause):
        read_declaration(env, {})


def test_the_multi_trial_mouse_is_a_sound_environment():
    check_env(gymnasium.make(MOUSE, senses=["outcome", "reward"]).unwrapped, skip_render_check=True)
    env = gymnasium.make(MOUSE, iciness=0.25, cheese_right=0.9, trials=2000)
    assert np.mean([step[1] for step in play(env, [1] * 2000)]) == pytest.approx(0.7, abs=0.04)
