import os
import stat
import threading
from contextlib import contextmanager

import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from robot_qa import RobotQAError
from robot_qa.alerts import new_alert
from robot_qa.bus import messages
from robot_qa.bus.endpoints import open_socket, socket_path
from robot_qa.bus.messages import TOPICS, Alert, Button, Transcript, decode, encode
from robot_qa.bus.peer import Bus
from robot_qa.bus.proxy import bound, forward
from robot_qa.config import AlertSettings

ALERT = replace(new_alert("emergency", AlertSettings()), turn=7)
NOBODY = 65534


@contextmanager
def proxy(folder):
    stop = threading.Event()
    with bound(folder) as routes:
        thread = threading.Thread(target=forward, args=[routes, stop])
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def test_every_message_class_has_a_topic_that_is_no_other_topics_prefix():
    classes = [each for each in vars(messages).values() if isinstance(each, type)]
    kinds = {each for each in classes if issubclass(each, messages.Message)}
    assert set(TOPICS) == kinds - {messages.Message, messages.AudioMessage}
    topics = [topic for topic, _ in TOPICS.values()]
    assert sum(one.startswith(other) for one in topics for other in topics) == len(topics)


@pytest.mark.parametrize("kind", TOPICS)
@given(st.data())
def test_every_message_survives_the_wire(kind, data):
    known = {"rate": st.just(24000), "ended": st.floats(0, 1e9), "pcm": st.binary()}
    known |= {"id": st.just("a1"), "raised": st.just(ALERT.raised)}
    known |= {"robot": st.text(max_size=200), "place": st.text(max_size=200)}
    fields = {name: known[name] for name in kind.__struct_fields__ if name in known}
    message = data.draw(st.builds(kind, turn=st.integers(0, 2**53), **fields))
    assert decode(encode(message)) == message


@given(st.sampled_from([b"alert", b"play", b"x"]), st.lists(st.binary(), max_size=3))
def test_rubbish_on_the_wire_is_only_ever_a_value_error(topic, frames):
    with pytest.raises(ValueError):
        decode([topic, *frames])


def test_the_first_message_after_the_handshake_always_arrives(bus_folder):
    with proxy(bus_folder):
        for _ in range(10):
            with Bus(bus_folder) as sender, Bus(bus_folder, Alert) as listener:
                sender.join()
                listener.join()
                sender.publish(ALERT)
                assert listener.receive(5).turn == 7


def test_peers_start_before_the_bus_and_outlive_its_restart(bus_folder):
    with Bus(bus_folder, Alert) as listener, Bus(bus_folder) as sender:
        for _ in range(2):
            while sender.joined or listener.joined:
                sender.receive(0.01), listener.receive(0.01)
            sender.publish(ALERT)
            with proxy(bus_folder):
                listener.join()
                sender.join()
                assert listener.receive(5).kind == "emergency"


def test_a_second_instance_exits_and_the_first_keeps_serving(bus_folder, cli):
    with proxy(bus_folder), Bus(bus_folder, Alert) as bus:
        result = cli("service", "bus")
        assert result.returncode == 1 and "another robot-qa is running" in result.stderr
        bus.join()
        bus.publish(ALERT)
        assert bus.receive(5)


def test_a_foreign_program_joins_in_and_its_faults_are_skipped_or_counted(bus_folder):
    with proxy(bus_folder), Bus(bus_folder, Button) as bus, open_socket(zmq.XPUB) as foreign:
        bus.join()
        foreign.connect(f"ipc://{socket_path(bus_folder, 'public', 'publish')}")
        foreign.recv()
        for body in (b"{", b'{"version":2,"pressed":true}', b'{"pressed":"other"}'):
            foreign.send_multipart([b"button", body])
        for sequence in (1, 4):
            foreign.send_multipart([b"button", b'{"pressed":true,"sequence":%d}' % sequence])
        assert [bus.receive(5).sequence for _ in range(2)] == [1, 4]
        assert bus.lost == 2


def test_only_the_group_enters_and_only_the_service_hears_patients(bus_folder):
    with proxy(bus_folder):
        modes = [stat.S_IMODE((bus_folder / name).stat().st_mode) for name in ("public", "private")]
        assert modes == [0o750, 0o700]
        if os.geteuid():
            pytest.skip("only root can act as another user")
        bus_folder.chmod(0o750)
        os.seteuid(NOBODY)  # The group stays the service's.
        try:
            with Bus(bus_folder, Alert) as member:
                member.join()
            with pytest.raises(RobotQAError, match="permission denied"):
                Bus(bus_folder, Transcript)
        finally:
            os.seteuid(0)
