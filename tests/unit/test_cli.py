import json
import subprocess
import sys

import pytest
import soundfile

from robot_qa.audio import RATE
from tests.conftest import KNOWLEDGE


def replies(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_ask_prints_the_contracts_fields_and_saves_the_reply(cli, tmp_path):
    [reply] = replies(cli("ask", "药房在哪里", "--json", "--reply-wav", "reply.wav"))
    assert set(reply) == {"act", "entry", "text", "heard", "choices", "ranking", "confidence", "ms"}
    assert (reply["act"], reply["entry"], reply["heard"]) == ("answer", "pharmacy", "药房在哪里")
    assert len(reply["ranking"]) == 5
    assert soundfile.info(tmp_path / "reply.wav").duration > 1


def test_a_batch_gives_a_line_for_a_line_and_starts_each_afresh(cli, tmp_path, spoken):
    (tmp_path / "set").mkdir()
    soundfile.write(tmp_path / "set" / "q.mp3", spoken("请问药房在哪里"), RATE)
    lines = [
        {"audio": "q.mp3", "text": "停车如何收费", "speaker": 1},
        {"text": "你再说一遍"},
        {"turns": [{"text": "停车如何收费"}, {"text": "你再说一遍"}]},
    ]
    (tmp_path / "set" / "b.jsonl").write_text("\r\n".join(map(json.dumps, lines)), "utf-8-sig")
    heard, afresh, talk = replies(cli("ask", "--batch", "set/b.jsonl", "--json"))
    assert (heard["entry"], afresh["entry"]) == ("pharmacy", None)
    assert [turn["entry"] for turn in talk["turns"]] == ["parking", "parking"]


def test_one_bad_line_does_not_cost_the_rest_of_a_batch(cli, tmp_path):
    (tmp_path / "b.jsonl").write_text('{"audio": "gone.wav"}\n{"text": "药房在哪里"}')
    result = cli("ask", "--batch", "b.jsonl", "--json")
    bad, good = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1 and "line 1: gone.wav" in bad["error"]
    assert good["entry"] == "pharmacy"


def test_a_typed_question_loads_no_speech_model_and_opens_no_socket(config_file):
    script = f"""
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
sys.argv[1:] = ["ask", "药房在哪里", "--config", "{config_file}"]
from robot_qa.cli import main
main()
heavy = "torch vosk pyttsx3 misaki sounddevice export robot_qa.recognize robot_qa.speak".split()
assert not set(heavy) & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_explain_shows_keywords_scores_and_attention(cli):
    shown = cli("ask", "请问轮椅在哪儿借", "--explain").stdout
    assert shown.startswith("answer wheelchair")
    assert "keywords:   轮椅" in shown and "█" in shown and "question meaning" in shown


def test_keywords_are_the_texts_own_terms(cli):
    text = "高血压患者的饮食管理。高血压是常见的慢性病，饮食管理有助于控制高血压。"
    [found] = replies(cli("keywords", text, "--top", "2", "--json"))
    assert set(found["keywords"]) == {"高血压", "饮食管理"}
    assert replies(cli("keywords", "。", "--json")) == [{"keywords": []}]


def test_evaluate_scores_a_staff_table_and_lists_the_misses(cli, tmp_path):
    table = "测试题;\n问题;编号\n药房在哪里;pharmacy\n停车如何收费;toilet\n明天会下雨吗;\n"
    (tmp_path / "q.csv").write_text(table, "gbk")
    [report] = replies(cli("evaluate", "q.csv", "--json"))
    assert report["scores"]["top-1"] == [1, 2]
    assert report["scores"]["wrong entries spoken"] == [1, 3]
    assert [miss["heard"] for miss in report["misses"]] == ["停车如何收费"]


def test_check_lists_what_is_speakable(cli):
    result = cli("check", KNOWLEDGE)
    assert result.returncode == 0 and "药房在一楼大厅西侧" in result.stdout


def test_build_renders_everything_once(cli, config_file):
    config_file.write_text(f'knowledge = ["{KNOWLEDGE}"]\ncache = "own"\nspeak.engine = "pyttsx3"')
    first, second = cli("build"), cli("build")
    assert "Rendering" in first.stderr and "36 texts were rendered" in first.stdout
    assert "; 0 texts were rendered" in second.stdout


def test_say_shows_the_spoken_form(cli):
    assert cli("say", "请到508室", "--show").stdout == "请到五零八室\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "bad.csv"], "bad.csv: row 2: the answer is empty"),
        (["ask", "你好", "--knowledge", "gone.csv"], "gone.csv: No such file"),
        (["run", "--knowledge", "gone"], "gone: No such file"),
        (["ask", "--batch", "bad.csv"], "bad.csv: line 1"),
        (["ask", "--audio", "bad.csv"], "bad.csv: cannot be read as sound"),
        (["ask", "hello", "--language", "en"], "only Mandarin"),
    ],
)
def test_a_mistake_is_one_line_on_standard_error(cli, tmp_path, arguments, message):
    (tmp_path / "bad.csv").write_text("问题,答案\n药房在哪,\n")
    result = cli(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and result.stderr.count("\n") == 1
