import pytest

from robot_qa.bus.messages import Fault, Response, Spoken, Status
from robot_qa.bus.peer import Bus
from tests.bus.test_services import await_services, expect
from tests.unit.test_recognition import sounds

WORKERS = ("audio", "recognize", "answer", "speak")


@pytest.fixture
def answers_aloud(lobby, robot, spoken):
    question = spoken("请问药房在哪里")

    def check(bus):
        await_services(bus, *WORKERS)
        reply = lobby.ask(question, wait=lambda: expect(bus, Spoken, 60))
        assert "yi lou da ting xi ce" in sounds(robot.recognizer.transcribe(reply))

    return check


def test_run_speaks_the_right_answer_once_though_it_hears_itself(
    lobby, start, bus_folder, answers_aloud
):
    lobby.feed_back()
    process = start("run", env=lobby.environment)
    with Bus(bus_folder, Status, Spoken) as bus, Bus(bus_folder, Response) as responses:
        responses.join(60)
        answers_aloud(bus)
        assert responses.receive(1).entry == "pharmacy"
        assert responses.receive(4) is None
    process.terminate()
    assert process.wait(10) == 0


def test_separate_services_start_in_any_order_and_outlive_the_bus_and_the_devices(
    lobby, start, bus_folder, answers_aloud
):
    processes = [start("service", name, env=lobby.environment) for name in (*WORKERS[::-1], "bus")]
    with Bus(bus_folder, Status, Spoken, Fault) as bus:
        answers_aloud(bus)
        lobby.close()
        assert expect(bus, Fault, 30).service == "audio"
    processes.pop().kill()
    lobby.open()
    processes.append(start("service", "bus"))
    with Bus(bus_folder, Status, Spoken) as bus:
        answers_aloud(bus)
    for process in processes:
        process.terminate()
    assert [process.wait(10) for process in processes] == [0] * 5
