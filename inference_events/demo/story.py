"""What happened to the game.

For 1.4 the team trained a larger driver, and shipped the run's last checkpoint although the run had
got worse by then. That driver wins less, is slow on Android, and fails to load on some phones.
"""

from typing import NamedTuple

GAME = "Synthetic Kart"
CHECKPOINT_STEPS = 500_000


class Run(NamedTuple):
    """`day` counts from the first day that has players. There is a reward for each checkpoint."""

    name: str
    behavior: str
    day: int
    hidden_units: int
    rewards: tuple[float, ...]

    @property
    def last_step(self) -> int:
        return len(self.rewards) * CHECKPOINT_STEPS


class Release(NamedTuple):
    """It ships the last checkpoint of each run, and its driver wins a share of the races."""

    day: int
    runs: tuple[Run, ...]
    win_rate: float
    android_failure_rate: float = 0


RUNS = _MARSHAL, _FIRST, _SECOND, _THIRD = (
    Run("marshal-1", "Marshal", -9, 32, (0.6, 0.9, 0.9)),
    Run("driver-1", "Driver", -6, 128, (2.1, 4.4, 5.6, 6.2)),
    Run("driver-2", "Driver", 5, 128, (2.4, 5.0, 6.7, 7.6, 8.1)),
    Run("driver-3", "Driver", 16, 256, (2.6, 5.9, 8.3, 9.4, 7.0, 4.8)),
)
RELEASES = {
    "1.2": Release(-2, (_FIRST, _MARSHAL), 0.48),
    "1.3": Release(9, (_SECOND, _MARSHAL), 0.60),
    "1.4": Release(20, (_THIRD, _MARSHAL), 0.44, android_failure_rate=0.08),
}

SETTINGS = f"""\
# Everything in this folder is synthetic. `inference-events demo` made it, and you can delete it.
game = "{GAME}"
store = "inference-events.db"
keep_names = true

[behaviors.Driver]
latency_budget_ms = 2.0
outcomes = {{ won = "higher" }}

[behaviors.Marshal]
latency_budget_ms = 2.0
"""
