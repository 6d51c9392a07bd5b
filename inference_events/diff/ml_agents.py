"""Can one ML-Agents model replace another? The specs decide, as Unity does the wiring itself."""

from collections.abc import Iterator

from inference_events.diff.objections import Objection, Shape, shape_text, shapes_text
from inference_events.diff.sides import Side
from inference_events.frameworks.ml_agents import bare

_ASK_CHECK = "Run `check` on B with the agent."


def objections(a: Side, b: Side) -> Iterator[Objection]:
    yield from _api_version(a, b)
    # One network takes and gives the same, even where the store has only an agent's word for it.
    is_one_network = a.model.architecture_hash == b.model.architecture_hash and a.has_graph
    if not is_one_network:
        yield from _observations(a, b)
        yield from _deterministic(a, b)
        yield from _batch(a, b)
    if not is_one_network or a.spec_origin == b.spec_origin == "model":
        found = [*_continuous(a, b), *_branches(a, b)]
        yield from (item for item in found if item.answer == "no" or not is_one_network)


def _api_version(a: Side, b: Side) -> Iterator[Objection]:
    old, new = a.model.api_version, b.model.api_version
    if b.has_graph and new not in (2, 3) and (new != old or not a.has_graph):
        stated = "states no API version" if new is None else f"has API version {new}"
        yield Objection("no", "runtime", f"B {stated}, but ML-Agents reads versions 2 and 3.")
    elif new == 3 and old == 2:
        yield Objection("note", "runtime", "B has API 3, which needs ML-Agents 2.0 or later.")
    elif new == 2 and b.model.memory_size and not (old == 2 and a.model.memory_size):
        message = "B has API 2 and a memory, which ML-Agents 2.0 and later refuse."
        yield Objection("no" if old == 3 else "unknown", "runtime", message)


def _observations(a: Side, b: Side) -> Iterator[Objection]:
    old, new = ([item.shape for item in side.observations] for side in (a, b))
    both = f"A observes {shapes_text(old)} and B {shapes_text(new)}"
    if not all(side.observations or side.has_graph for side in (a, b)):
        yield Objection("unknown", "observations", "Unity's event did not list the sensors.")
    elif any(not shape or None in shape for shape in old + new):
        yield Objection("unknown", "observations", f"{both}: not every size is known.")
    elif _joins_vectors(a) or _joins_vectors(b) or (old != new and not b.has_graph):
        if _as_api_2(a) != _as_api_2(b):
            yield Objection("no", "observations", f"{both}.")
        elif not _joins_vectors(b) and "vector_observation" in _as_api_2(a):
            message = (
                f"{both}. API 2 joins all vector sensors into one input and API 3 takes each "
                f"apart, so it depends on the agent's sensors. {_ASK_CHECK}"
            )
            yield Objection("unknown", "observations", message)
    elif old != new:
        yield Objection("no", "observations", f"{both}.")


def _joins_vectors(side: Side) -> bool:
    """Whether the observations are API 2's inputs. Otherwise there is one for each sensor."""
    has_old_names = any(not str(item.name).startswith("obs_") for item in side.observations)
    return side.has_graph and has_old_names


def _as_api_2(side: Side) -> dict[str | None, Shape]:
    if _joins_vectors(side):
        return {item.name: item.shape for item in side.observations}
    shapes = [item.shape or () for item in side.observations]
    images = [shape for shape in shapes if len(shape) > 2]
    inputs: dict[str | None, Shape] = {f"obs_{i}": s for i, s in enumerate(shapes) if len(s) == 2}
    inputs |= {f"visual_observation_{k}": shape for k, shape in enumerate(images)}
    if width := sum(shape[0] or 0 for shape in shapes if len(shape) == 1):
        inputs["vector_observation"] = (width,)
    return inputs


def _continuous(a: Side, b: Side) -> Iterator[Objection]:
    old, new = a.actions.num_continuous_actions, b.actions.num_continuous_actions
    if old is None or new is None:
        message = f"The number of {'A' if old is None else 'B'}'s continuous actions is not known."
        yield Objection("unknown", "actions", message)
    elif old != new:
        yield Objection("no", "actions", f"Continuous actions: A has {old} and B {new}.")


def _branches(a: Side, b: Side) -> Iterator[Objection]:
    old, new = a.actions, b.actions
    both = f"Discrete branches: A has {_branches_text(a)} and B {_branches_text(b)}."
    if old.branch_sizes is not None and new.branch_sizes is not None:
        if old.branch_sizes != new.branch_sizes:
            yield Objection("no", "actions", both)
    elif len({old.total_branch_size, new.total_branch_size} - {None}) == 2:
        yield Objection("no", "actions", both)
    else:
        yield Objection("unknown", "actions", f"{both} They may be cut differently.")


def _branches_text(side: Side) -> str:
    sizes, total = side.actions.branch_sizes, side.actions.total_branch_size
    if sizes is not None:
        return shape_text(sizes) if sizes else "none"
    return "unstated sizes" if total is None else f"sizes that sum to {total}"


def _deterministic(a: Side, b: Side) -> Iterator[Objection]:
    def is_offered(side: Side) -> bool:
        return any(bare(p.name).startswith("deterministic_") for p in side.model.outputs or ())

    if is_offered(a) and b.has_graph and not is_offered(b):
        message = "B has no deterministic outputs, so Deterministic Inference must be off."
        yield Objection("unknown", "outputs", message)


def _batch(a: Side, b: Side) -> Iterator[Objection]:
    size = b.model.fixed_batch_size
    if size and size != a.model.fixed_batch_size:
        message = f"B has a fixed batch of {size}, so it depends on how many agents decide at once."
        yield Objection("unknown", "batch", message)
