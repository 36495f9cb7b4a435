"""Fact tables, from the file to the store."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from openpyxl import Workbook

from robot_qa import Robot, RobotQAError
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.store import copies
from robot_qa.store.folder import publish_files

TABLE = (
    "序号,疾病,别名,潜伏期,报告时限,备注\n1,麻疹,麻子、疹子,十天左右。,一天内。,别念\n2,风疹,,—,,\n"
)


def write(folder, text, encoding="utf-8"):
    (folder / "facts").mkdir(parents=True, exist_ok=True)
    (folder / "facts" / "table.csv").write_bytes(text.encode(encoding))
    return folder


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8-sig"),
        ("传染病一览表\n\n" + TABLE, "gbk"),
        (TABLE.replace(",", "\t"), "utf-16"),
    ],
)
def test_each_filled_cell_is_a_fact_and_staffs_notes_are_not(tmp_path, text, encoding):
    facts = load_knowledge([write(tmp_path, text, encoding)]).facts
    assert [each.entry.id for each in facts] == ["麻疹/潜伏期", "麻疹/报告时限"]
    assert facts[0].names == ("麻疹", "麻子", "疹子")
    assert facts[0].entry.answer == "麻疹的潜伏期：十天左右。"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("甲,乙\n麻疹,发烧\n", "row 1: the subject column is missing"),
        ("疾病,症状,症状\n麻疹,发烧,出疹\n", "row 1: two columns are headed alike"),
        ("疾病,症状\n,发烧\n", "row 2: the subject is empty"),
        ("疾病,症状\n麻疹,发烧,出疹\n", "row 2: more cells"),
        ("疾病,传播,\n疾病,传染源,途径\n麻疹,病人,飞沫\n", "row 2: the header takes two rows"),
        ("疾病,症状\n麻疹,发烧\n风疹,同上\n", "row 3: 同上 would be read aloud"),
        ("疾病,症状\n麻疹,#REF!\n", "row 2: a cell is the formula error"),
        ("疾病,症状\n麻疹,发烧\n麻疹,出疹\n", "row 3: duplicate 麻疹/症状"),
        ("疾病,别名,症状\n麻疹,疹子,发烧\n风疹,疹子,出疹\n", "row 3: 疹子 also names 麻疹"),
    ],
)
def test_a_fault_names_its_row(tmp_path, text, fault):
    with pytest.raises(RobotQAError, match=fault):
        load_knowledge([write(tmp_path, text)])


def test_a_workbooks_remarks_and_hidden_columns_are_not_spoken(tmp_path):
    sheet = (book := Workbook()).active
    sheet.append(["病名*", "症状（不超过50字）", "潜伏期（天）", "旧稿"])
    sheet.append(["流行性感冒（流感）", "发烧。", "1-4", "待改"])
    sheet.column_dimensions["D"].hidden = True
    (tmp_path / "facts").mkdir()
    book.save(tmp_path / "facts" / "table.xlsx")
    facts = load_knowledge([tmp_path]).facts
    assert [each.attribute for each in facts] == ["症状", "潜伏期（天）"]
    assert facts[0].names == ("流行性感冒", "流感")


@given(st.text('疾病别名症状麻疹,"#/ \n', max_size=40))
def test_any_rows_give_facts_with_words_or_a_clear_error(tmp_path_factory, rows):
    folder = write(tmp_path_factory.mktemp("facts"), "疾病,别名,症状\n" + rows)
    try:
        facts = load_knowledge([folder]).facts
    except RobotQAError as error:
        assert str(folder) in str(error)
    else:
        assert len({each.entry.id for each in facts}) == len(facts)
        assert all(each.subject and each.text for each in facts)


def test_any_column_and_an_english_header_can_be_asked_for_by_sound(tmp_path, config):
    write(tmp_path / "k", "subject,transmission,报告时限\n猩红热,经飞沫传播。,一天内。\n")
    robot = Robot(tmp_path / "k", config)
    assert robot.ask("星红热是咋传染的").text == "猩红热的传播途径：经飞沫传播。"
    assert robot.ask("那报告时限呢").entry == "猩红热/报告时限"


def test_facts_are_published_backed_up_and_exported(tmp_path, config):
    config = replace(config, knowledge=(*config.knowledge, write(tmp_path / "k", TABLE)))
    facts = load_knowledge(config.knowledge).facts
    publish_files(config)
    copies.back_up(config, tmp_path / "backup.zip")
    copies.restore(config, tmp_path / "backup.zip")
    copies.export(config, tmp_path / "exported")
    assert copies.served(config).facts == load_knowledge([tmp_path / "exported"]).facts == facts
