import re

import pytest

from agentlab.auditing.forecast import Forecast
from agentlab.engine.experiments import Arm, Experiment

UNITS = {"s": 1, "min": 60, "h": 3600}


def forecasts(rounds, start_up=3.0):
    """Each round is a stage, a multiplier, a count of runs, and the seconds of one short run.
    Returns each message with the time at which it came, and the time at the end."""
    now, told = [0.0], []

    forecast = Forecast(
        lambda m: 1000 * m, 64, 2, lambda words: told.append((now[0], words)), lambda: now[0]
    )
    shares = []
    for position, (stage, multiplier, runs, each) in enumerate(rounds):
        with forecast.timing([Experiment(stage, Arm({}, multiplier), range(runs), None)]):
            now[0] += multiplier * runs * each + start_up * (not position)
        shares.append(forecast.share_done)
    assert shares == sorted(shares)
    assert shares[-1] < 1
    return told, now[0]


def span(words):
    low, high, unit = re.search(r"bout (\d+) to (\d+) (\w+)", words).groups()
    return int(low) * UNITS[unit], int(high) * UNITS[unit]


def pilots(*multipliers):
    return [("pilot runs", multiplier, 8, 0.05) for multiplier in multipliers]


def test_the_forecast_is_for_the_budget_that_the_tests_use():
    told, end = forecasts(pilots(1, 2, 4) + [("response", 4, 20, 0.05)] * 11)
    ((when, words),) = (message for message in told if "to go" in message[1])
    low, high = span(words)
    assert low < end - when < high
    assert "4,000 steps" in words


def test_while_the_budget_grows_each_message_includes_the_tests_to_come():
    told, _ = forecasts(pilots(1, 2, 4, 8, 16))
    assert [span(words)[0] for _, words in told] == [31, 1 * 60, 2 * 60]
    assert all("at the longest budget" in words for _, words in told)


@pytest.mark.parametrize(
    "later", [[("test", 1, 20, 2.0)] * 8, [("test", 1, 20, 0.5)] * 40, [("test", 4, 20, 0.5)] * 8]
)
def test_a_forecast_is_replaced_before_it_runs_out(later):
    """Trainings turn out slower, more numerous, or longer."""
    told, end = forecasts([("pilot runs", 1, 8, 0.5)] + [("test", 1, 20, 0.5)] * 3 + later)
    assert len(told) > 1
    for (when, words), following in zip(told, [*(t for t, _ in told[1:]), end], strict=True):
        assert following <= when + span(words)[1]
