"""Which algorithm of Stable-Baselines3 or SB3-Contrib it was. No file says so."""

import re
from collections.abc import Collection, Mapping
from typing import Any

# Each has fields in its save that the later ones lack.
_BY_FIELDS = {
    "ars": {"n_delta"},
    "trpo": {"cg_max_steps"},
    "ppo": {"n_epochs"},
    "a2c": {"vf_coef"},
    "tqc": {"top_quantiles_to_drop_per_net"},
    "crossq": {"target_entropy", "policy_delay"},
    "sac": {"target_entropy"},
    "td3": {"policy_delay"},
    "qr-dqn": {"exploration_fraction", "n_quantiles"},
    "dqn": {"exploration_fraction"},
}
_CONTRIB_POLICY = re.compile(r"sb3_contrib\.common\.(maskable|recurrent)\.")
# Those of one line log the same tags.
_BY_TAG = {
    "train/delta_std": ("ars",),
    "train/is_line_search_success": ("trpo",),
    "train/clip_range": ("ppo", "recurrent-ppo", "maskable-ppo"),
    "train/policy_loss": ("a2c",),
    "train/ent_coef": ("sac", "tqc", "crossq"),
    "train/critic_loss": ("td3", "ddpg"),
    "rollout/exploration_rate": ("dqn", "qr-dqn"),
}


def algorithm_of_save(data: Mapping[str, Any]) -> str | None:
    name = next((name for name, fields in _BY_FIELDS.items() if fields <= data.keys()), None)
    if name == "ppo" and (kind := _CONTRIB_POLICY.search(str(data.get("policy_class")))):
        return f"{kind[1]}-ppo"
    # DDPG is TD3 with its additions turned off.
    if name == "td3" and (data["policy_delay"], data.get("target_noise_clip")) == (1, 0):
        return "ddpg"
    return name


def algorithm_of_log(tags: Collection[str], experiment: str) -> str | None:
    """Where tags leave a choice, the folder may still have the algorithm's name, as by default."""
    names = next((names for tag, names in _BY_TAG.items() if tag in tags), ())
    named = (name for name in names if name.replace("-", "") == experiment.lower())
    return names[0] if len(names) == 1 else next(named, None)
