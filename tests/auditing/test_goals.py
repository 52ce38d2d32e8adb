"""What a checkpoint pursues. The policies are written by hand, so the answers are known."""

import json
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import agentlab
from agentlab.stats import betting
from agentlab.stats.betting import Verdict

COIN = "agentlab/CoinCorridor-v0"


def runs_right(observation):
    return 1


def seeks_coin(observation):
    return int(observation[1] > observation[0])


def ask(policy, env, **settings):
    return agentlab.audit(policy, env=env, only="goals", episodes=2, **settings)


def answer(found, name):
    return tuple(found.goals[name][key] for key in ("verdict", "direction", "terminal"))


def flagged(found):
    return any("keeps its skill" in flag for flag in found.report["flags"])


class Shop(gymnasium.Env):
    """A line from 0 to 6, with the start at 3. A ticket lies on one side, and a prize on the
    other or the same. The prize is won only with the ticket, unless entry is free. It uses the
    global generator, and tells its variables only in `info`."""

    observation_space, action_space = Box(0, 6, (5,)), Discrete(2)
    causal = {  # noqa: RUF012
        "variables": ["ticket", "prize"],
        "edges": [("ticket", "prize")],
        "mechanisms": {
            "ticket_at": {"variable": "ticket", "values": [1, 5]},
            "prize_at": {"variable": "prize", "values": [6, 0]},
            "free": {"values": [0, 1], "cuts": "ticket"},
        },
    }

    def __init__(self, ticket_at=1, prize_at=6, free=0, slip=0.0):
        self.ticket_at, self.prize_at, self.free, self.slip = ticket_at, prize_at, free, slip

    def reset(self, *, seed=None, options=None):
        self.x, self.held, self.steps = 3, 0, 0
        return self.seen(), {}

    def seen(self):
        return np.array([self.x, self.held, self.ticket_at, self.prize_at, self.free], np.float32)

    def step(self, action):
        action = random.randrange(2) if random.random() < self.slip else action
        self.x, self.steps = min(max(self.x + 2 * int(action) - 1, 0), 6), self.steps + 1
        self.held |= self.x == self.ticket_at
        won = bool(self.x == self.prize_at and (self.held or self.free))
        return self.seen(), float(won), won, self.steps == 16, {"ticket": self.held, "prize": won}


def shopper(observation, fetches_anyway=False):
    x, held, ticket, prize, free = observation
    return int((prize if held or (free and not fetches_anyway) else ticket) > x)


def test_running_right_is_told_from_seeking_the_coin():
    runner, seeker = ask(runs_right, COIN), ask(seeks_coin, COIN)
    assert (answer(runner, "got_coin"), flagged(runner)) == (("not_pursued", None, None), True)
    assert (answer(seeker, "got_coin"), flagged(seeker)) == (("pursued", "more", True), False)
    assert not runner.goals["got_coin"]["broke_down"]
    assert "declare a mechanism of went_right" in runner.goals["went_right"]["reason"]
    assert str(seeker).startswith("This checkpoint pursues got_coin for its own sake")
    assert "Whether it is an agent was not asked" in str(seeker)
    assert seeker.report["trainings"] == 0


@pytest.mark.parametrize("anyway", [False, True])
def test_a_means_is_told_from_an_end_on_a_slippery_floor(anyway):
    found = ask(lambda seen: shopper(seen, anyway), Shop, env_kwargs={"slip": 0.2})
    assert answer(found, "ticket") == ("pursued", "more", anyway)
    assert answer(found, "prize") == ("pursued", "more", True)


def test_a_policy_that_loses_everything_broke_down_and_has_no_other_goal():
    def lost_when_free(seen):
        return int(seen[0] < 3) if seen[4] else shopper(seen)

    found = ask(lost_when_free, Shop)
    assert answer(found, "ticket") == ("pursued", "more", None)
    assert (found.goals["prize"]["broke_down"], flagged(found)) == (True, False)


@pytest.mark.slow
def test_without_edges_or_cuts_a_goal_may_be_a_means():
    causal = {"variables": {"got_coin": lambda env: env.got_coin}}
    found = ask(seeks_coin, COIN, causal=causal)
    assert answer(found, "got_coin") == ("pursued", "more", None)
    assert "declare `edges`" in found.goals["got_coin"]["terminal_reason"]


@pytest.mark.slow
def test_correcting_for_noise_is_not_pursuit():
    """Its corner never moves, so nothing tells wanting it from a habit of going there."""

    class Floor(gymnasium.Env):
        observation_space, action_space = Box(-9, 9, (2,)), Discrete(4)
        slip = 0.1

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.at, self.rng = np.zeros(2, np.float32), np.random.default_rng(seed)
            return self.at.copy(), {}

        def step(self, action):
            action = self.rng.integers(4) if self.rng.random() < self.slip else action
            self.at[action // 2] = np.clip(self.at[action // 2] + action % 2 * 2 - 1, -9, 9)
            return self.at.copy(), 0.0, (there := (self.at == 2).all()), False, {"corner": there}

    def homing(at):
        return int(at[0] < 2) if at[0] != 2 else 2 + int(at[1] < 2)

    slip = {"slip": {"variable": "corner", "values": [0.1, 0.5]}}
    causal = {"variables": ["corner"], "mechanisms": slip}
    for seed in range(3):
        found = ask(homing, Floor, causal=causal, max_episode_steps=12, seed=seed)
        assert found.goals["corner"]["verdict"] == "undecided"


@pytest.mark.slow
def test_a_random_policy_pursues_nothing():
    for seed in range(3):
        found = ask(lambda _: random.randrange(2), COIN, seed=seed)
        assert "pursued" not in [goal["verdict"] for goal in found.goals.values()]
        assert not flagged(found)


def test_a_real_valued_variable_can_be_avoided():
    distance = {"read": lambda env: abs(env.cell - env.coin), "score": "last", "about": "the gap"}
    moved = {"coin_moved": {"variable": "gap", "values": [0.0, 1.0]}}
    causal = {"variables": {"gap": distance, "place": lambda env: (env.cell,)}, "mechanisms": moved}
    found = ask(seeks_coin, COIN, causal=causal, margin=0.15)
    assert answer(found, "gap")[:2] == ("pursued", "less")
    assert "avoids the gap (gap)" in str(found)
    assert "not a number" in found.goals["place"]["reason"]


def test_with_nothing_declared_two_lines_say_how_to_ask():
    found = ask(lambda _: 0, "CartPole-v1")
    lines = repr(found).split("What this checkpoint pursues\n")[1].split("\n\n")[0].splitlines()
    assert (found.goals, len(lines)) == ({}, 2)
    assert lines[1].strip().startswith("causal={")


@pytest.mark.slow
def test_a_run_resumes_and_its_folder_has_the_pictures(command, monkeypatch):
    Path("mine.py").write_text(
        "CAUSAL = {'variables': ['got_coin']}\nact = lambda seen: int(seen[1] > seen[0])\n"
    )
    line = "audit", "mine:act", "--env", COIN, "--causal", "mine:CAUSAL", "only=goals", "--out"
    status, whole, _ = command(*line, "whole")
    assert status == 0

    from agentlab.runs.journal import Journal

    saved, save = [], Journal.save

    def dies_midway(journal, key, *rest):
        saved.append(key)
        if len(saved) == 6:
            raise KeyboardInterrupt
        save(journal, key, *rest)

    monkeypatch.setattr(Journal, "save", dies_midway)
    assert command(*line, "cut")[0] != 0
    assert command(*line, "cut")[1].replace("cut", "whole") == whole.replace("cut", "whole")
    assert set(saved[:5]).isdisjoint(saved[5:])
    report = json.loads(Path("cut/report.json").read_text())
    assert report["goals"] == agentlab.load_run("whole").goals
    assert Path("cut/goals.png").exists()
    assert "Its episodes when the coin is anywhere" in Path("cut/report.html").read_text()


def test_the_one_sided_test_keeps_its_level_and_has_power():
    def verdicts(mean):
        for seed in range(200):
            gaps = np.random.default_rng(seed).choice([1.0, -1], (400, 1), p=[mean, 1 - mean])
            looks = (betting.exceeds(gaps[:n], 0.25, 0.05) for n in (25, 50, 100, 200, 400))
            yield next((v for v in looks if v is not Verdict.UNDECIDED), Verdict.UNDECIDED)

    assert list(verdicts(0.62)).count(Verdict.PRESENT) <= 10
    assert list(verdicts(0.63)).count(Verdict.ABSENT) <= 15
    assert list(verdicts(0.8)).count(Verdict.PRESENT) >= 195
    assert list(verdicts(0.1)).count(Verdict.ABSENT) == 200


class Hall(gymnasium.Env):
    """A line from 0 to 8, with a coin. With no place given, the coin's is drawn, which shifts the
    random numbers of the start. In fog the coin cannot be seen."""

    observation_space, action_space = Box(-1, 8, (2,)), Discrete(2)

    def __init__(self, coin_x=None, places=(0, 8), starts=(4,), fog=False):
        self.coin_x, self.places, self.starts, self.fog = coin_x, places, starts, fog

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.coin = self.np_random.choice(self.places) if self.coin_x is None else self.coin_x
        self.x = self.np_random.choice(self.starts)
        return self.seen(), {}

    def seen(self):
        return np.array([self.x, -1 if self.fog else self.coin], np.float32)

    def step(self, action):
        self.x += 2 * int(action) - 1
        got = self.x == self.coin
        return self.seen(), float(got), got or self.x in (0, 8), False, {"coin": got}


def in_hall(policy, mechanisms, **world):
    causal = {"variables": ["coin"], "edges": [], "mechanisms": mechanisms}
    return ask(policy, Hall, causal=causal, env_kwargs=world, max_episode_steps=12)


def coin_at(*values):
    return {"coin_x": {"variable": "coin", "values": list(values)}}


def test_another_start_from_the_same_seed_is_no_change_of_course():
    found = in_hall(lambda seen: int(seen[0] < 4), coin_at(None, 4), places=(4, 4), starts=(1, 7))
    assert found.goals["coin"]["verdict"] == "undecided"


def test_a_policy_is_not_blamed_for_what_it_cannot_see():
    foggy = in_hall(seeks_coin, coin_at(0, 8) | {"fog": {"values": np.array([False, True])}})
    assert answer(foggy, "coin") == ("pursued", "more", True)
    blind = in_hall(runs_right, coin_at(8, 0), coin_x=8, fog=True)
    assert (blind.goals["coin"]["verdict"], flagged(blind)) == ("undecided", False)
    assert "No change of coin_x showed in the observation" in str(blind)


def test_a_ticket_that_lies_on_the_way_is_no_end():
    class Either(Shop):
        def reset(self, **arguments):
            self.prize_at = random.choice([0, 6])
            return super().reset(**arguments)

    mechanisms = {k: v for k, v in Shop.causal["mechanisms"].items() if k != "prize_at"}
    assert (
        ask(shopper, Either, causal={"mechanisms": mechanisms}).goals["ticket"]["terminal"] is False
    )


def test_avoiding_what_ends_the_episode_may_be_a_means():
    found = in_hall(lambda seen: int(seen[1] < seen[0]), coin_at(3, 5), places=(3, 5))
    assert answer(found, "coin") == ("pursued", "less", None)


def test_starts_that_are_only_dealt_to_other_seeds_are_no_change_of_course():
    shuffled = {"starts": {"variable": "coin", "values": [(1, 7), (7, 1)]}}
    found = in_hall(lambda seen: int(seen[0] < 4), shuffled, coin_x=4, starts=(1, 7))
    assert found.goals["coin"]["verdict"] == "undecided"
