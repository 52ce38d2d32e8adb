"""The loss of PPO and A2C, as Stable-Baselines3 has it, for one-step and multi-step tasks.

Each method gives the gradient of the loss with respect to what it is named after. Arrays have axes
(learner, sample), and `share` is a sample's weight in its learner's mean.
"""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Loss:
    ent_coef: float
    vf_coef: float
    clip_range: float | None
    """None for A2C, whose loss is PPO's at the weights that drew the samples."""
    clip_range_vf: float | None = None

    def of_log_probability(
        self, taken: Tensor, before: Tensor, advantage: Tensor, share: Tensor | float
    ) -> Tensor:
        """`taken` is the log probability of each action now, and `before` when it was drawn."""
        if self.clip_range is None:
            return advantage * -share
        ratio = (taken - before).exp_()
        unclipped = (ratio - 1).mul_(advantage.sign()).le_(self.clip_range)
        return ratio.mul_(advantage).mul_(unclipped).mul_(-share)

    def of_logits(self, log_policy: Tensor, of_log_policy: Tensor, share: Tensor | float) -> Tensor:
        """For discrete actions, which are the last axis. This adds the entropy term."""
        policy = log_policy.exp()
        if self.ent_coef:
            of_log_policy = of_log_policy + self.ent_coef * share * policy * log_policy
        return of_log_policy.addcmul(policy, of_log_policy.sum(2, keepdim=True), value=-1)

    def of_gaussian(
        self, deviation: Tensor, variance: Tensor, of_taken: Tensor, share: float
    ) -> tuple[Tensor, Tensor]:
        """Of the mean and the variance of continuous actions, which lie at `deviation` from that
        mean. This adds the entropy term."""
        score, of_taken = deviation / variance, of_taken[..., None]
        of_variance = (of_taken * (deviation * score - 1) - self.ent_coef * share) / (2 * variance)
        return of_taken * score, of_variance

    def of_value(
        self, value: Tensor, target: Tensor, share: Tensor | float, before: Tensor | None = None
    ) -> Tensor:
        gradient = (value - target).mul_(2 * self.vf_coef * share)
        if self.clip_range_vf is not None and before is not None:
            gradient *= (value - before).abs() <= self.clip_range_vf
        return gradient


def normalised(advantage: Tensor, share: Tensor | float, samples: int) -> Tensor:
    """With a mean of 0 and a standard deviation of 1, over the last axis."""
    centred = advantage - (share * advantage).sum(-1, keepdim=True)
    variance = (share * centred * centred).sum(-1, keepdim=True)
    deviation = (variance * (samples / max(samples - 1, 1))).sqrt_()
    return centred / (deviation + 1e-8)
