"""What `--engine` adds to an agent's findings, or would add."""

from inference_events.checks.findings import finding, listed, softened, warning
from inference_events.projects import LocatedAgent
from inference_events.records import Agent, Finding

_SIZES = {"observation-shape", "observation-key", "action-size"}


def with_trial(located: LocatedAgent, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    trial = located.trial
    if trial is None:
        return tuple(_pointing(i) if _would_settle(located.agent, i) else i for i in findings)
    failure = trial.failure
    if trial.script_error and any(i.code in _SIZES and i.severity == "error" for i in findings):
        failure = f"its sizes may come from an error in the scene, {trial.script_error}"
        findings = tuple(softened(item) if item.code in _SIZES else item for item in findings)
    if located.agent.observation_specs and any(i.code == "observation-unknown" for i in findings):
        failure = failure or "get_obs() gave no array for a key that the model reads"
        findings = tuple(item for item in findings if item.code != "observation-unknown")
    if failure:
        advice = "Make the scene run on its own, as with F6 in the editor, or leave out --engine."
        findings += (
            finding(
                "warning" if located.is_in_game else "info",
                "engine-failed",
                "The agent was not compared in Godot",
                "Give --engine Godot's .NET build." if ".NET build" in failure else advice,
                failure,
            ),
        )
    if trial.other_lengths:
        lengths = listed(f"{count} for {key}" for key, count in trial.other_lengths)
        problem = f"The length of get_obs() changes as the game runs, and was also {lengths}"
        findings += (warning("observation-shape", problem, "Pad or cut it to one length."),)
    return findings


def _would_settle(agent: Agent, item: Finding) -> bool:
    if agent.framework != "godot-rl":
        return False
    if item.code == "action-unknown":  # The model's file can be the cause too.
        return agent.action_spec is None
    return item.code in ("observation-unknown", "observation-inputs", "model-in-code")


def _pointing(item: Finding) -> Finding:
    more = " Or add --engine, to ask Godot."
    return item.model_copy(update={"message": item.message + more, "advice": item.advice + more})
