"""The settings of `sweep`, and the saved sweeps (`+experiment=NAME`)."""

from hydra.core.config_store import ConfigStore

EXPERIMENTS = {
    "learners": {
        "env": "mouse,actor_critic,qa_oracle",
        "learner": "ppo,sb3_dqn",
        "seed": "range(5)",
    },
    "controls": {
        "env": "mouse,actor_critic,qa_oracle",
        "learner": "frozen,random,imitator",
        "seed": "range(5)",
    },
}

_store = ConfigStore.instance()
_store.store(
    name="agentlab_sweep",
    node={"defaults": ["_self_", {"env": None}, {"learner": None}], "job": "discover"},
)
for _name, _axes in EXPERIMENTS.items():
    _node = {"hydra": {"sweeper": {"params": _axes}}}
    _store.store(
        group="experiment", name=_name, node=_node, package="_global_", provider="agentlab"
    )
