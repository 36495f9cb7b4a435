import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from robot_qa import RobotQAError
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.shipped import SAMPLE_HOSPITAL
from robot_qa.store import copies
from robot_qa.store.folder import publish_files
from robot_qa.store.versions import KnowledgeStore
from robot_qa.store.watching import FolderWatch, Follower
from tests.conftest import KNOWLEDGE, ROOT, eventually

TABLE = KNOWLEDGE.read_text()
MOVED = TABLE.replace("一楼大厅西侧", "三楼")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "knowledge").mkdir()
    return shutil.copy(KNOWLEDGE, tmp_path / "knowledge" / "desk.csv")


@pytest.fixture
def config(config, table):
    return replace(config, knowledge=(table.parent,))


def pharmacy(config):
    return copies.served(config).entries[0].answer


def test_an_undo_lasts_until_the_files_are_next_saved(config, table):
    assert publish_files(config) == publish_files(config) == 1
    table.write_text(MOVED)
    publish_files(config)
    assert KnowledgeStore(config).undo() == 3
    table.with_name("Thumbs.db").write_text("no edit")
    restarted = FolderWatch(config)
    restarted.look()
    assert "一楼" in pharmacy(config) and not restarted.fault
    table.write_text(MOVED.replace("三楼", "四楼"))
    eventually(lambda: restarted.look() or "四楼" in pharmacy(config))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(st.sampled_from(["publish", "stale", "undo"]), max_size=10))
def test_the_store_behaves_as_a_stack_and_refuses_stale_writers(config, tmp_path_factory, steps):
    store, stack = KnowledgeStore(replace(config, state=tmp_path_factory.mktemp("state"))), []
    for number, step in enumerate(["publish", *steps]):
        knowledge, latest = Knowledge([Entry("a", "问", str(number))]), store.latest()
        if step == "publish":
            store.publish(knowledge, latest and latest.number, "test")
            stack.append(knowledge)
        elif step == "undo" and len(stack) > 1:
            store.undo()
            stack.pop()
        else:
            with pytest.raises(RobotQAError, match="based on version|no earlier"):
                store.undo() if step == "undo" else store.publish(knowledge, latest[0] - 1, "test")
        assert store.load(store.latest().number) == stack[-1]


@pytest.mark.parametrize("cut", [0, 0.05, 0.3, 0.5, 0.62, 0.8, 0.9, 0.97, 0.99])
def test_a_half_written_file_leaves_the_last_good_version(config, table, cut):
    publish_files(config)
    table.write_bytes(MOVED.encode()[: int(len(MOVED.encode()) * cut)])
    with pytest.raises(RobotQAError):
        publish_files(config)
    assert KnowledgeStore(config).latest().number == 1


def test_a_new_row_that_is_cut_off_is_not_published(config, table):
    publish_files(config)
    table.write_text(TABLE + "new,,抽血前能吃饭吗,可以")
    with pytest.raises(RobotQAError, match="middle of a row"):
        publish_files(config)
    table.write_text(TABLE + "new,,抽血前能吃饭吗,可以喝水，不能吃饭。")
    assert publish_files(config) == 2


def test_a_bad_file_is_reported_across_a_restart_and_a_mended_one_clears_it(config, table):
    publish_files(config)
    table.write_text(TABLE + "new,,没有答案的问题,\n")
    watch = FolderWatch(config)
    watch.look()
    assert "Version 1 is still served" in watch.fault and "row 12" in watch.fault
    assert len(Follower(config, lambda knowledge: knowledge.entries).current[1]) == 10
    table.write_text(MOVED)
    eventually(lambda: watch.look() or not watch.fault)
    assert "三楼" in pharmacy(config)


def test_another_folders_versions_are_never_served(config, tmp_path):
    publish_files(config)
    assert KnowledgeStore(replace(config, knowledge=(tmp_path / "other",))).latest() is None


def test_the_sample_hospital_is_served_only_when_allowed(config, table):
    shutil.copy(SAMPLE_HOSPITAL, table)
    with pytest.raises(RobotQAError, match="fictional"):
        publish_files(config)
    assert publish_files(replace(config, allow_sample=True)) == 1
    table.write_text(TABLE)
    assert publish_files(config) == 2


def test_a_backup_moves_to_another_robot_whose_old_files_do_not_replace_it(config, table, tmp_path):
    soundfile.write(table.with_name("a.wav"), np.sin(np.arange(8000) * 0.1) / 2, 8000)
    table.write_text("问题,答案,录音,其他问法\n药房在哪,=1+1,a.wav,拿药|取药\n")
    publish_files(config)
    copies.back_up(config, tmp_path / "backup.zip")
    table.with_name("a.wav").unlink()
    table.write_text(TABLE)
    other = replace(config, state=tmp_path / "other")
    copies.restore(other, tmp_path / "backup.zip")
    assert soundfile.info(copies.served(other).entries[0].recording.path).frames == 8000
    with pytest.raises(RobotQAError, match="came from the backup"):
        publish_files(other)
    table.unlink()
    copies.export(other, table.parent)
    assert publish_files(other) == 2 and pharmacy(other) == "=1+1"
    (tmp_path / "cut.zip").write_bytes((tmp_path / "backup.zip").read_bytes()[:-30])
    with pytest.raises(RobotQAError, match="not a whole robot-qa backup"):
        copies.restore(other, tmp_path / "cut.zip")


def test_a_damaged_store_is_set_aside_and_a_newer_one_is_left_alone(config):
    publish_files(config)
    file = KnowledgeStore(config).file
    file.write_bytes(os.urandom(file.stat().st_size))
    watch = FolderWatch(config)
    watch.look()
    assert "damaged" in watch.fault and "一楼" in pharmacy(config)
    assert len(list(config.state.glob("*.damaged-*"))) == 1
    sqlite3.connect(file).execute("pragma user_version = 99").close()
    with pytest.raises(RobotQAError, match="newer robot-qa"):
        publish_files(config)


def test_files_of_format_1_open(config, tmp_path):
    stored = replace(config, knowledge=(Path("/srv/robot-qa/knowledge"),))
    config.state.mkdir()
    script = (ROOT / "tests" / "data" / "store-1.sql").read_text()
    sqlite3.connect(config.state / "knowledge.sqlite").executescript(script).close()
    copies.restore(config, ROOT / "tests" / "data" / "backup-1.zip")
    assert copies.served(stored) == copies.served(config)
    assert len(copies.served(config).entries) == 10


WRITER = """
import sys
from robot_qa import Config
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.store.versions import KnowledgeStore
store = KnowledgeStore(Config.from_json(sys.argv[1].encode()))
while True:
    base = store.latest().number
    entries = [Entry(str(n), "问", str(base + 1)) for n in range(2000)]
    print(store.publish(Knowledge(entries), base, "test"), flush=True)
"""


def test_a_kill_at_any_point_of_publishing_leaves_a_whole_version(config):
    publish_files(config)
    store, chance = KnowledgeStore(config), random.Random(0)
    for _ in range(8):
        command = [sys.executable, "-c", WRITER, config.to_json()]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            confirmed = int(writer.stdout.readline())
            time.sleep(chance.random() / 20)
            writer.kill()
        number = store.latest().number
        assert number >= confirmed
        assert [each.answer for each in store.load(number).entries] == [str(number)] * 2000


def test_the_command_lists_undoes_and_forces(cli, table):
    def knowledge(*arguments):
        return cli("knowledge", "--knowledge", table, *arguments)

    assert "Version 1" in knowledge("publish").stdout
    table.write_text("\n".join(TABLE.splitlines()[:3]) + "\n")
    assert "only 2 of 10 entries" in knowledge("publish").stderr
    assert "Version 2" in knowledge("publish", "--force").stdout
    knowledge("undo")
    assert (
        knowledge("history").stdout.splitlines()[0].endswith("10 entries\tfolder\tundo, back to 1")
    )
