"""What a running agent answered, in the place of what reading its scripts gave."""

from inference_events.projects.godot.answers import Answer
from inference_events.projects.godot.controllers import Answers
from inference_events.projects.godot.headless.sightings import SceneRun, Sighting
from inference_events.projects.scan import Trial


def answers_of(sighting: Sighting | None, read: Answers) -> Answers:
    """A line that was read stays only if it states the size, and does not mark a doubt."""
    if sighting is None:
        return read
    lengths, actions = read
    if sighting.lengths is not None:
        lengths = Answer(sighting.lengths, lengths.line if lengths.is_certain else None, True)
    if sighting.actions is not None:
        actions = Answer(sighting.actions, actions.line if actions.is_certain else None, True)
    return Answers(lengths, actions)


def trial_of(run: SceneRun, sighting: Sighting | None, read: Answers) -> Trial:
    if sighting is None:
        return Trial(run.failure)
    if sighting.lengths is None or sighting.actions is None:
        return Trial(sighting.failure or "the agent gave no answer")
    is_as_read = (read.lengths.value, read.actions.value) == (sighting.lengths, sighting.actions)
    others = tuple(sorted(sighting.all_lengths - sighting.lengths.items()))
    return Trial("", "" if is_as_read else run.script_error, others)
