import struct

from hypothesis import given
from hypothesis import strategies as st
from tensorboardX import SummaryWriter
from tensorboardX.proto.summary_pb2 import Summary

from inference_events.training.event_file import is_event_file
from inference_events.training.faults import Faults
from inference_events.training.tensorboard import read_log
from tests.ingest.support import put
from tests.training.support import REWARD, START, age, event_bytes, record, write_events, write_log

CURVE = {10: 1.0, 20: 2.0, 30: 3.0}
WHOLE = event_bytes(CURVE)


def curve(*paths, faults=None):
    return read_log(map(str, paths), REWARD.__eq__, faults or Faults()).first_of([REWARD])


def test_a_real_writers_file_is_read(tmp_path):
    with SummaryWriter("log") as writer:
        writer.add_text("Notes", "text")
        for step, value in {10: 0.1, 20: float("nan"), 30: -2.5}.items():
            writer.add_scalar("rollout/ep_rew_mean", value, step)
            writer.add_histogram("rollout/ep_rew_mean_hist", [1.0, 2.0], step)
    paths = map(str, (tmp_path / "log").iterdir())
    log = read_log(paths, "rollout/ep_rew_mean".__eq__, Faults())
    assert log.scalars == {"rollout/ep_rew_mean": {10: 0.1, 30: -2.5}}


def test_a_file_that_is_being_written_is_read_as_far_as_it_goes_without_a_fault():
    faults = Faults()
    cut = (put("events", WHOLE[:size]) for size in range(len(WHOLE) + 1))
    lengths = [len(curve(path, faults=faults)) for path in cut]
    assert lengths == sorted(lengths)
    assert set(lengths) == {0, 1, 2, 3}
    assert curve(put("events", WHOLE + bytes(4096)), faults=faults) == CURVE
    assert not faults.errors


@given(st.integers(0, len(WHOLE) - 1), st.integers(1, 255))
def test_damage_never_gives_a_wrong_point(tmp_path_factory, place, change):
    damaged = bytearray(WHOLE)
    damaged[place] ^= change
    path = put(tmp_path_factory.getbasetemp() / "damaged", bytes(damaged))
    faults = Faults()
    assert curve(age(path), faults=faults).items() <= CURVE.items()
    assert faults.errors


def test_episodes_at_one_step_or_a_little_out_of_order_all_count():
    path = write_log("a", {REWARD: [(100, 1), (100, 2), (130, 5), (120, 4), (140, 6)]})
    assert list(curve(path).items()) == [(100, 1.5), (120, 4), (130, 5), (140, 6)]


def test_a_script_that_starts_again_in_the_same_file_gives_up_its_first_try():
    path = write_log("a", {REWARD: [(10, 1), (20, 2), (30, 3), (10, 7), (20, 8)]})
    assert curve(path) == {10: 7, 20: 8}


def test_a_resumed_run_gives_up_what_came_after_its_checkpoint():
    resumed = write_events("b", {20: 5, 25: 6}, START + 100)
    empty = write_events("c", {}, START + 200)
    assert curve(empty, resumed, write_events("a", CURVE)) == {10: 1, 20: 5, 25: 6}


def test_a_scalar_may_be_a_tensor_and_a_vast_record_is_passed_over():
    tensor = {"dtype": "DT_FLOAT", "tensor_content": struct.pack("<f", 1.5)}
    point = record(
        wall_time=START, step=5, summary=Summary(value=[{"tag": REWARD, "tensor": tensor}])
    )
    vast = record(wall_time=START, graph_def=bytes(1_100_000))
    assert curve(put("events", event_bytes({}, first=vast + point))) == {5: 1.5}


def test_unitys_meta_file_is_no_event_file():
    assert is_event_file("a/events.out.tfevents.1.host.local.2.0")
    assert not is_event_file("a/events.out.tfevents.1.host.0.meta")
