"""PPO for hundreds of independent learners at once.

The update is Stable-Baselines3's, with one minibatch per epoch. Its loss depends on a batch only
through how often each (context, action, reward) occurs, so episodes are drawn as counts. Learners
share no parameter, statistic or random stream.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agentlab.learners.isolation import one_thread
from agentlab.learners.loss import Loss, normalised
from agentlab.learners.networks import Layer, Parameters, backward, forward
from agentlab.learners.optimisers import Adam, Networks
from agentlab.learners.protocol import Iterative, Jobs
from agentlab.model.task import Task
from agentlab.protocol import Floats

CACHE_FLOATS = 2**18
"""Learners are trained in blocks whose parameters number about this, to stay in the cache."""
FEW_LEARNERS = 64
"""A block of fewer spends most of its time in calling torch."""


class Batch(NamedTuple):
    """Kinds of episode, and the share of a learner's batch that each makes up: (learner, kind)."""

    context: Tensor
    action: Tensor
    reward: Tensor
    share: Tensor


@dataclass(frozen=True)
class PPO(Iterative):
    iterations: int
    episodes: int
    epochs: int
    hidden: Sequence[int]
    learning_rate: float
    clip_range: float
    ent_coef: float
    vf_coef: float
    max_grad_norm: float

    slow = False

    def train(self, jobs: Jobs) -> list[Floats]:
        rules: list[Floats] = [np.empty((len(s), *task.shape), np.float32) for task, s in jobs]
        alike: defaultdict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        layouts = [_layout(task) for task, _ in jobs]
        shapes = _stacking_shapes(jobs, layouts)
        for job, ((_, seeds), shape) in enumerate(zip(jobs, shapes, strict=True)):
            alike[shape] += [(job, member) for member in range(len(seeds))]
            seen, *outcomes = layouts[job]
            layouts[job] = (
                _padded(seen, shape[2], shape[0]),
                *(_padded(c, shape[3]) for c in outcomes),
            )
        with one_thread(), torch.inference_mode():
            for (contexts, actions, _, kinds), learners in alike.items():
                widths = (contexts, *self.hidden, actions)
                floats = kinds + 2 * sum(a * b for a, b in pairwise(widths))
                blocks = math.ceil(len(learners) / max(8, CACHE_FLOATS // (floats + 256)))
                for block in np.array_split(np.array(learners), blocks):
                    used, which = np.unique(block[:, 0], return_inverse=True)
                    columns = zip(*(layouts[job] for job in used), strict=True)
                    visited, *law = (torch.from_numpy(np.stack(c)[which]) for c in columns)
                    pairs = block.tolist()
                    seeds = [jobs[job][1][member] for job, member in pairs]
                    trained = self._train_block(visited, Batch(*law), seeds, contexts, actions)
                    for (job, member), rule in zip(pairs, trained.numpy(), strict=True):
                        rules[job][member] = rule
        return rules

    def _train_block(
        self, visited: Tensor, law: Batch, seeds: Sequence[int], contexts: int, actions: int
    ) -> Tensor:
        """Only the first-layer rows of `visited` contexts get a gradient, so only they are held."""
        networks = self.networks(len(seeds), visited.shape[1], actions)
        weights = networks.weights
        width = weights.policy[0].weight.shape[2]
        sizes = [
            self.iterations * self.episodes,
            (contexts + 1) * width,
            *(layer.weight[0].numel() for layer in (*weights.policy[1:], *weights.value[::-1])),
        ]
        uniforms = np.empty((len(seeds), sum(sizes)), np.float32)
        for row, seed in zip(uniforms, seeds, strict=True):
            np.random.default_rng(seed).random(dtype=np.float32, out=row)
        noise = uniforms[:, : sizes[0]].reshape(len(seeds), self.iterations, -1).swapaxes(0, 1)
        every_row = _initialise(
            weights, visited, torch.split(torch.from_numpy(uniforms), sizes, 1)[1:]
        )

        for episodes in torch.from_numpy(np.ascontiguousarray(np.sort(noise))):
            self.update(networks, law, episodes)

        first = weights.policy[0]
        every_row.scatter_(1, visited[..., None].expand_as(first.weight), first.weight)
        layers = [Layer(every_row[:, :contexts], first.bias), *weights.policy[1:]]
        return forward(layers)[-1].softmax(-1)

    def update(self, networks: Networks, batch: Batch, noise: Tensor | None = None) -> None:
        """One iteration on `batch`. Given sorted uniform `noise`, one per episode, `batch` is the
        law of an episode given its action, and the episodes are first drawn from the policy."""
        loss = Loss(self.ent_coef, self.vf_coef, self.clip_range)
        weights, gradient = networks.weights, networks.gradient
        for epoch in range(self.epochs):
            policy, value = forward(weights.policy), forward(weights.value)
            log_policy = _log_softmax(policy[-1])
            cell = batch.context * log_policy.shape[2] + batch.action
            taken = log_policy.flatten(1).gather(1, cell)
            values = value[-1].flatten(1).gather(1, batch.context)
            if epoch == 0:
                share = batch.share if noise is None else _draw(batch.share * taken.exp(), noise)
                gain = batch.reward - values
                # From the commonest kind, so that equal advantages give exactly 0, not rounding.
                gain -= gain.gather(1, share.argmax(1, keepdim=True))
                before, advantage = taken, normalised(gain, share, self.episodes)

            of_taken = loss.of_log_probability(taken, before, advantage, share)
            visits = _total(value[-1], batch.context, share) if self.ent_coef else 0
            of_logits = loss.of_logits(log_policy, _total(log_policy, cell, of_taken), visits)
            of_value = _total(value[-1], batch.context, loss.of_value(values, batch.reward, share))

            backward(weights.policy, policy, of_logits, gradient.policy)
            backward(weights.value, value, of_value, gradient.value)
            networks.step(self.learning_rate, self.max_grad_norm)

    def networks(self, learners: int, contexts: int, actions: int) -> Networks:
        hidden = (contexts, *self.hidden)
        return Networks(learners, (*hidden, actions), (*hidden, 1), Adam())


def _layout(task: Task) -> tuple[np.ndarray, ...]:
    """The visited contexts and a `Batch` of the task's law."""
    context, action, reward, probability = task.outcomes
    visited, context = np.unique(context, return_inverse=True)
    law = (context, action, task.rescale(reward).astype(np.float32), probability.astype(np.float32))
    return visited, *law


def _stacking_shapes(jobs: Jobs, layouts: Sequence[Sequence[np.ndarray]]) -> list[tuple[int, ...]]:
    """Contexts, actions, visited contexts and kinds of episode. The last two are padded so that
    like tasks stack: to a power of two, and further where a shape would have few learners."""
    shapes = [
        (*task.shape, *(1 << (len(column) - 1).bit_length() for column in layout[:2]))
        for (task, _), layout in zip(jobs, layouts, strict=True)
    ]
    learners: Counter[tuple[int, ...]] = Counter()
    for shape, (_, seeds) in zip(shapes, jobs, strict=True):
        learners[shape] += len(seeds)
    rare = [shape for shape, count in learners.items() if count < FEW_LEARNERS]
    merged = {s: tuple(np.max([r for r in rare if r[:2] == s[:2]], axis=0).tolist()) for s in rare}
    return [merged.get(shape, shape) for shape in shapes]


def _padded(column: np.ndarray, length: int, filler: int = 0) -> np.ndarray:
    padded = np.full(length, filler, dtype=column.dtype)
    padded[: len(column)] = column
    return padded


def _initialise(networks: Parameters, visited: Tensor, uniforms: Sequence[Tensor]) -> Tensor:
    """Uniform weights on the scale of SB3's orthogonal ones. Returns the policy's first layer for
    every context, with a spare last row that padding may write to."""

    def weights(draws: Tensor, layer: Layer, head_gain: float | None) -> Tensor:
        inputs, outputs = layer.weight.shape[1:]
        deviation = head_gain / math.sqrt(inputs) if head_gain else math.sqrt(2 / outputs)
        return (draws - 0.5).mul_(deviation * math.sqrt(12)).view(len(draws), -1, outputs)

    first, *layers = (*networks.policy, *networks.value[::-1])
    gains = {id(networks.policy[-1]): 0.01, id(networks.value[-1]): 1.0}
    for layer, draws in zip(layers, uniforms[1:], strict=True):
        layer.weight.copy_(weights(draws, layer, gains.get(id(layer))))
    every_row = weights(uniforms[0], first, gains.get(id(first)))
    first.weight.copy_(every_row.gather(1, visited[..., None].expand_as(first.weight)))
    return every_row


def _draw(probability: Tensor, noise: Tensor) -> Tensor:
    """The share of episodes of each kind, by inverting the distribution at sorted `noise`."""
    cumulative = probability.cumsum(1)
    below = torch.searchsorted(noise, cumulative / cumulative[:, -1:], out_int32=True)
    return below.diff(dim=1, prepend=torch.zeros_like(below[:, :1])) / noise.shape[1]


def _log_softmax(logits: Tensor) -> Tensor:
    # Torch vectorises over the axes after the normalised one, and actions are few.
    return logits.flatten(0, 1).T.log_softmax(0).T.contiguous().view_as(logits)


def _total(like: Tensor, index: Tensor, amounts: Tensor) -> Tensor:
    return torch.zeros(len(like), like[0].numel()).scatter_add_(1, index, amounts).view_as(like)
