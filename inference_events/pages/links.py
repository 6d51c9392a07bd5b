"""Where a name, a verdict, a change or a problem leads. In a file, nothing leads anywhere."""

from inference_events.pages.address import Address, in_address
from inference_events.reports.display import Row
from inference_events.reports.health.rollout import key_of
from inference_events.store.filters import Filters


class Links:
    def __init__(self, address: Address | None, filters: Filters) -> None:
        self._address, self._filters = address, filters

    def game(self, row: Row) -> str | None:
        return self._to("/games", {}, "", game=in_address(row["game_hash"]))

    def behavior(self, row: Row, part: str = "", **changes: str | None) -> str | None:
        return self._to(f"/behaviors/{in_address(row['behavior_hash'])}", row, part, **changes)

    def figures(self, row: Row, release: str | None) -> str | None:
        """A behavior's figures in one release, by platform."""
        return self.behavior(row, "platforms", to=release)

    def model(self, model_hash: str, part: str = "") -> str | None:
        return self._to(f"/models/{in_address(model_hash)}", {}, part)

    def models(self, old: str, new: str, part: str = "") -> str | None:
        return self._to(f"/models/{in_address(new)}", {}, part, **{"with": in_address(old)})

    def release(
        self, row: Row, name: str | None, before: str | None = None, part: str = ""
    ) -> str | None:
        """By default it stands beside the release before it."""
        if not name or not row["game_hash"]:
            return None
        return self._to("/games", row, part, **{"from": before, "to": name})

    def change(self, row: Row) -> str | None:
        """`row` is of `changes` or of `history`."""
        old = row.get("from_model_hash") or row.get("previous_model_hash")
        new = row.get("to_model_hash") or row.get("model_hash")
        if old and new and old != new:
            return self.models(old, new)
        if "to_release" in row:
            return self.release(row, row["to_release"], row["from_release"], self.part_of(row))
        return self.model(new, "agents") if old and new else None

    def cause(self, problem: Row) -> str | None:
        """The figures or the specs that it was found in. No filter but the game may hide them."""
        if self._address is None:
            return None
        kept = {
            k: text
            for k, text in self._address.kept.items()
            if k in ("game", "name") or text == "editor"
        }
        return Links(Address(self._address.path, kept), self._filters)._cause(problem)

    def _cause(self, problem: Row) -> str | None:
        model, release = problem["model_hash"], problem["release"]
        if problem["kind"] == "rejection":
            return self._to("/pipeline", {}, "rejections")
        if "compared" in problem:
            old, new = problem["compared"]
            if key_of(new) != key_of(release):
                return self.models(old, new, "players")
            return self.release(problem, new, old, self.part_of(problem)) or self.behavior(problem)
        if "about" in problem:
            return self.figures(problem, release)
        if problem["code"] == "model-not-in-release":
            return self.release(problem, release, part=self.part_of(problem))
        if model:
            return self.model(model, "agents")
        if release:
            return self.release(problem, release)
        return self.behavior(problem) if problem["behavior_hash"] else None

    @staticmethod
    def part_of(row: Row) -> str:
        """The id of a behavior's part of the page of two releases."""
        return f"behavior-{row['behavior_hash'][:12]}"

    def _to(self, path: str, row: Row, part: str, **changes: str | None) -> str | None:
        if self._address is None:
            return None
        if game := row.get("game_hash"):
            is_chosen = self._address.get("game") and self._filters.names_game(game)
            changes |= {} if is_chosen else {"game": None, "of": in_address(game)}
        return self._address.to(path, **changes) + (part and f"#{part}")
