import multiprocessing
import os
from multiprocessing.connection import Connection

import pytest

from inference_events.ingest.workers import map_in_processes


def _square_or_die(task):
    number, marker = task
    if marker and not marker.exists():
        if marker.parent.exists():  # Otherwise it dies every time.
            marker.touch()
        os._exit(1)
    return number**2


@pytest.mark.parametrize(("marker", "result"), [("died", 169), ("never/died", "crashed")])
def test_a_worker_that_dies_costs_only_a_task_that_always_kills_it(tmp_path, marker, result):
    tasks = [(number, tmp_path / marker if number == 13 else None) for number in range(60)]
    results = list(map_in_processes(_square_or_die, tasks, 2, lambda _: "crashed"))
    assert results == [result if number == 13 else number**2 for number in range(60)]


def _square_or_die_while_answering(number):
    def send_half(pipe, data):
        os.write(pipe.fileno(), len(data).to_bytes(4) + data[: len(data) // 2])
        os._exit(1)

    if number == 13:
        Connection._send_bytes = send_half
    return number**2


@pytest.mark.skipif(os.name == "nt", reason="Windows sends a message whole or not at all")
def test_half_an_answer_is_not_waited_for():
    results = map_in_processes(_square_or_die_while_answering, range(30), 2, lambda _: "crashed")
    assert list(results) == ["crashed" if number == 13 else number**2 for number in range(30)]


def test_a_reader_that_stops_early_leaves_no_worker():
    results = map_in_processes(abs, range(-1000, 0), 2, str)
    assert next(results) == 1000
    results.close()
    assert multiprocessing.active_children() == []


def _with_process(number):
    return number, os.getpid()


def test_this_process_works_while_it_would_wait_and_the_order_holds():
    results = list(map_in_processes(_with_process, range(500), 2, str, also_here=True))
    numbers, processes = zip(*results, strict=True)
    assert numbers == tuple(range(500))
    assert os.getpid() in processes
    assert len(set(processes)) <= 2
