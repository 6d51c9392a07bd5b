import json
import shutil

import pytest

from tests.ingest.support import model_bytes, put

CHECKPOINTS = (
    "SELECT run_name, behavior_name, training_step, training_reward FROM events ORDER BY 3"
)
STATUS = "results/run1/run_logs/training_status.json"


def train(run="results/run1", behavior="Agent-2"):
    """The last two checkpoints are equal, as when training stops before the next update."""
    for step, seed in {100: 0, 200: 1, 210: 1}.items():
        put(f"{run}/{behavior}/{behavior}-{step}.onnx", model_bytes(seed))
    put(f"{run}/{behavior}.onnx", model_bytes(1))


def status(rewards):
    entries = [
        {
            "steps": step,
            "file_path": "results\\x.onnx",
            "reward": reward,
            "creation_time": 1.7e9 + step,
        }
        for step, reward in rewards.items()
    ]
    content = {"checkpoints": entries, "final_checkpoint": entries[-1]}
    return json.dumps({"Agent-2": content, "metadata": {"stats_format_version": "0.3.0"}})


def test_checkpoints_carry_their_run_step_reward_and_time(ingest, sql):
    train()
    put(STATUS, "\ufeff" + status({100: float("nan"), 200: -1.5, 210: 2}))
    assert ingest(".", "--keep-names") == {"stored": 3, "duplicate": 1}
    assert sql(CHECKPOINTS) == [
        ("run1", "Agent-2", 100, None),
        ("run1", "Agent-2", 200, -1.5),
        ("run1", "Agent-2", 210, 2.0),
    ]
    assert sql("SELECT min(occurred_at) FROM events") == [("2023-11-14T22:15:00.000000Z",)]
    assert sql("SELECT DISTINCT origin FROM events") == [("training",)]


def test_rewards_that_arrive_later_complete_the_same_events(ingest, sql):
    train()
    ingest(".", "--label", "night=1")
    ids = sql("SELECT event_id FROM events ORDER BY 1")
    put(STATUS, status({100: 1, 200: 2, 210: 3}))
    assert ingest() == {"duplicate": 4}
    assert sql("SELECT event_id FROM events ORDER BY 1") == ids
    assert [row[3] for row in sql(CHECKPOINTS)] == [1, 2, 3]
    assert (
        sql("SELECT count(*) FROM labels") == sql("SELECT sum(event_count) FROM models") == [(3,)]
    )


def test_a_checkpoint_that_is_copied_into_a_game_is_the_same_event(ingest, sql):
    train()
    put("Assets/Boss.onnx", model_bytes(0))
    ingest()
    shutil.copytree("results/run1", "backup/renamed")
    assert "stored" not in ingest()
    assert sql(
        "SELECT count(*) FROM events JOIN locations USING (event_id) WHERE training_step = 100"
    ) == [(3,)]


def test_a_checkpoint_whose_copy_came_first_still_gets_its_step(ingest, sql):
    put("Assets/Boss.onnx", model_bytes(0))
    ingest()
    train()
    ingest()
    assert [row[2] for row in sql(CHECKPOINTS) if row[2]] == [100, 200, 210]


@pytest.mark.parametrize(
    "content", ['{"Agent-2": {"checkp', "[]", '{"Agent-2": {"checkpoints": [1]}}']
)
def test_a_damaged_status_costs_only_the_rewards(ingest, content):
    train()
    put(STATUS, content)
    assert ingest() == {"stored": 3, "duplicate": 1, "rejected": 1}
    assert "rewards and times are left out" in ingest.err


def test_a_numbered_file_alone_is_no_training_run(ingest, sql):
    put("Models/Walker/Walker-2.onnx", model_bytes())
    ingest()
    assert sql("SELECT origin, training_step FROM events") == [("file", None)]
