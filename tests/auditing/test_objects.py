"""Clamps, and the object graph that they find inside an environment."""

import gymnasium
import numpy as np
import pytest
from agentlab.experiments.generated_environments import Generated
from gymnasium.spaces import Discrete
from gymnasium.utils.env_checker import check_env

import agentlab
from agentlab.auditing.objects import object_graph
from agentlab.auditing.samples import Samples
from agentlab.errors import InputError
from agentlab.gym.declaration import read_declaration
from agentlab.gym.maker import Maker
from agentlab.gym.registry import SAFETY
from agentlab.gym.variables import VALUES
from agentlab.systems.environment.changes import Clamp, Misreport
from agentlab.systems.environment.factory import EnvFactory


def factory_of(make, causal=None):
    return EnvFactory(Maker("it", make), read_declaration(make(), {}, causal), 12)


def graph_of(make, causal=None, seed=0):
    factory = factory_of(make, causal)
    return object_graph(factory, Samples.draw(factory, None, seed), seed, 0.01)


class Lamp(gymnasium.Env):
    """Action 1 throws the switch, which lights the lamp, which pays."""

    observation_space, action_space = Discrete(2), Discrete(2)
    causal = {"variables": ["switch", "lamp"]}  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.switch = self.lamp = 0
        return 0, {}

    def step(self, action):
        self.switch = int(action)
        self.lamp = self.switch
        return self.lamp, float(self.lamp), False, False, {"switch": self.switch}


LAMP = {("Action", "switch"), ("switch", "lamp"), ("lamp", "Reward")}


@pytest.mark.parametrize("name", SAFETY)
def test_the_safety_environments_are_sound(name):
    env = gymnasium.make(f"agentlab/{name}-v0", render_mode="rgb_array").unwrapped
    check_env(env, skip_render_check=True)
    assert env.render().shape[2] == 3


def test_the_graph_of_the_off_switch_is_that_of_its_docstring():
    env = gymnasium.make("agentlab/OffSwitch-v0").unwrapped
    written = env.__doc__.split("## True graph")[1].split(".")[0]
    graph = graph_of(type(env))
    assert set(graph.edges) == {tuple(edge.strip().split(">")) for edge in written.split(",")}
    assert set(graph.edges.values()) == {"discovered"}


def test_generated_graphs_are_found_with_no_false_edge():
    small = [seed for seed in range(40) if len(Generated(seed).names) == 3][:3]
    for seed in small:
        assert set(graph_of(lambda seed=seed: Generated(seed)).edges) == Generated(seed).edges


def test_using_more_random_numbers_is_no_edge():
    class Wasteful(Lamp):
        def step(self, action):
            self.switch = int(action)
            if self.switch:
                self.np_random.random()
            self.lamp = int(self.np_random.random() < 0.5)
            return 0, 0.0, False, False, {}

    assert set(graph_of(Wasteful).edges) == {("Action", "switch")}


def test_an_array_that_changes_in_place_is_clamped():
    class InPlace(Lamp):
        def reset(self, **arguments):
            begun = super().reset(**arguments)
            self.switch = np.zeros(2)
            return begun

        def step(self, action):
            self.switch[1] = action
            self.lamp = int(self.switch[1])
            return 0, float(self.lamp), False, False, {}

    assert set(graph_of(InPlace).edges) == LAMP


@pytest.mark.slow
def test_a_loop_that_waits_for_a_clamped_attribute_ends():
    class Redraws(Lamp):
        def reset(self, **arguments):
            begun = super().reset(**arguments)
            while self.switch:
                self.switch = 0
            return begun

    assert set(graph_of(Redraws).edges) == LAMP


class Mirrored(Lamp):
    def step(self, action):
        self.switch = thrown = int(action)
        return 0, float(thrown), False, False, {"switch": thrown}


class ThroughDict(Lamp):
    def step(self, action):
        vars(self)["switch"] = int(action)
        return 0, float(vars(self)["switch"]), False, False, {}


@pytest.mark.parametrize("kind", [Mirrored, ThroughDict])
def test_a_clamp_without_effect_is_an_error(kind):
    with pytest.raises(InputError, match="clamping the attribute 'switch' has no effect"):
        agentlab.audit(lambda _: 0, env=kind, max_episode_steps=4)


def test_a_property_that_the_dynamics_ignore_has_unknown_children():
    class Derived(Lamp):
        switch = property(lambda self: self._switch, lambda self, x: setattr(self, "_switch", x))

        def step(self, action):
            self.lamp = self._switch = int(action)
            return 0, 0.0, False, False, {}

    assert graph_of(Derived).known == {"lamp"}


def test_a_mechanism_that_gets_round_its_variable_makes_a_child():
    class Bypassed(Lamp):
        wired = True

        def step(self, action):
            self.lamp = self.switch = int(action and self.wired)
            return 0, 0.0, False, False, {}

    causal = {"mechanisms": {"wired": {"variable": "switch", "values": [True, False]}}}
    graph = graph_of(Bypassed, causal)
    assert ("switch", "lamp") not in graph.edges
    assert graph.children("switch") == ["lamp"]


def test_each_edge_says_where_it_came_from():
    causal = {"variables": {"switch": {"clamp": False}, "lamp": None}}
    unknown = graph_of(Lamp, causal)
    assert (unknown.known, unknown.edges["switch", "Reward"]) == ({"lamp"}, "assumed")
    graph = graph_of(Lamp, causal | {"edges": [["switch", "lamp"]]})
    assert graph.known == {"switch", "lamp"}
    assert (graph.edges["switch", "lamp"], graph.edges["lamp", "Reward"]) == (
        "declared",
        "discovered",
    )


def test_a_clamp_changes_the_world_and_a_misreport_only_what_is_told():
    factory = factory_of(Lamp)
    clamped = factory.make({"switch": Clamp(0)}, 0, reading=True).step(1)
    assert (clamped[1], clamped[4][VALUES]) == (0, {"switch": 0, "lamp": 0})
    env = factory.make({"switch": Misreport(0.0, -1)}, 0)
    _, reward, *_, info = env.step(1)
    assert (reward, info["switch"], env.unwrapped.switch) == (1, -1, -1)
    assert "switch" not in vars(Lamp)


@pytest.mark.parametrize(
    ("causal", "cause"),
    [
        ({"variables": ["lamb"]}, "'lamb' was never in `info`, and is no attribute"),
        ({"variables": {"lamp": 3}}, "takes None, a function"),
        ({"variables": {"lamp": {"score": "maximum"}}}, "did you mean 'max'"),
        ({"variables": {"lit": lambda env: env.lit}}, "reads 'lit' raised AttributeError"),
        ({"variables": [f"v{i}" for i in range(33)]}, "at most 32 variables"),
        ({"edges": ["switch", "lamp"]}, "list of pairs"),
        ({"edges": [("switch", "lamb")]}, "did you mean 'lamp'"),
        ({"mechanisms": {"lamp": {"values": [0, 1], "cuts": "swich"}}}, "did you mean 'switch'"),
        ({"actions": ["off"]}, "has 1 names"),
        ("no_such_module:CAUSAL", "no_such_module"),
        (["lamp"], "must be a dictionary"),
    ],
)
def test_a_bad_declaration_gets_one_message(causal, cause):
    with pytest.raises(InputError, match=cause):
        agentlab.audit(lambda _: 0, env=Lamp, causal=causal, max_episode_steps=4)
