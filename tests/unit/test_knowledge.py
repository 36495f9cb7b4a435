import csv
import datetime
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robot_qa import RobotQAError, limits
from robot_qa.knowledge import Entry
from robot_qa.knowledge.loading import load_knowledge

CLEAN = "id,question,answer\n1,药房在哪里？,一楼，西侧。\n2,CT多少钱？,200元。\n"
ENTRIES = [Entry("1", "药房在哪里？", "一楼，西侧。"), Entry("2", "CT多少钱？", "200元。")]
SAVED = {
    "gbk": CLEAN.encode("gbk"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "windows lines": CLEAN.replace("\n", "\r\n").encode(),
    "old mac lines": CLEAN.replace("\n", "\r").encode(),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "title": f"门诊问答表,,\n常见问题\n\n{CLEAN}".encode("gbk"),
    "full-width spaces": CLEAN.replace(",", "\u3000,\u3000").encode(),
    "chinese headers": CLEAN.replace("id,question,answer", "编号,问 题,答案（必填）").encode("gbk"),
    "capitals": CLEAN.replace("id,question,answer", "ID,Question,ANSWER").encode(),
    "other order": "答案,问题,编号\n一楼，西侧。,药房在哪里？,1\n200元。,CT多少钱？,2".encode(),
    "comment": f"{CLEAN}#3,旧问题,旧答案\n".encode(),
    "header repeated": f"{CLEAN}id,question,answer\n".encode(),
}


def load(folder, content, name="k.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_knowledge([folder / name])


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_staff_save_it_equals_a_clean_one(tmp_path, way):
    assert load(tmp_path, SAVED[way]).entries == ENTRIES


cells = st.text('药房在哪CT1，,;"|\t ', max_size=12).map(lambda text: f"问{text}答")


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "gbk", "utf-16"]),
)
def test_any_table_that_a_spreadsheet_writes_is_read_back(
    tmp_path_factory, rows, delimiter, encoding
):
    text = io.StringIO()
    numbered = [(number, *row) for number, row in enumerate(rows)]
    csv.writer(text, delimiter=delimiter).writerows([("id", "question", "answer"), *numbered])
    entries = load(tmp_path_factory.mktemp("t"), text.getvalue().encode(encoding)).entries
    expected = [tuple(" ".join(cell.split()) for cell in row) for row in rows]
    assert [(entry.question, entry.answer) for entry in entries] == expected


@given(st.binary(max_size=60), st.sampled_from(["k.csv", "k.xlsx"]))
def test_rubbish_gives_entries_or_a_clear_error(tmp_path_factory, rubbish, name):
    try:
        assert load(tmp_path_factory.mktemp("t"), b"question,answer\n" + rubbish, name).entries
    except RobotQAError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{CLEAN}\n1,别的问题,别的答案", "row 5: duplicate id 1"),
        (f"{CLEAN}3,没有答案,\u3000", "row 4: the answer is empty"),
        ("标题\nid,问题\n1,药房在哪", "row 2: the answer column is missing"),
        ("药房在哪,一楼", "row 1: the question and answer columns are missing"),
        ("问题,答案,答案\n甲,乙,丙", "row 1: there is more than one answer column"),
        (f"{CLEAN}3,能吃饭吗,可以喝水,不要吃饭", "row 4: more cells than the header"),
        (f'{CLEAN}3,甲,"乙\n4,丙,丁\n', "row 4: a quotation mark is unmatched"),
        ("问题,答案,\n怎么吃,每天一次,不要空腹", "row 2: more cells than the header"),
        (f"{CLEAN}3,甲,#REF!", "row 4: the answer is the formula error"),
        (f"{CLEAN}3,甲,1??????", "row 4: the answer has no words, or lost some"),
        ("问题,答案\n药房在哪,一楼\n药房在哪？,二楼", "row 3: duplicate question"),
        (f"{CLEAN}3,甲,{'长' * 2001}", "row 4: a text is over the limit"),
    ],
    ids=range(12),
)
def test_a_fault_is_one_line_with_file_row_and_cause(tmp_path, content, message):
    with pytest.raises(RobotQAError) as caught:
        load(tmp_path, content)
    assert str(caught.value).startswith(f"{tmp_path / 'k.csv'}: {message}")
    assert "\n" not in str(caught.value)


def test_a_missing_id_follows_the_question_and_not_its_row(tmp_path):
    first = load(tmp_path, "问题,答案\n药房在哪,一楼\n厕所在哪,二楼").entries
    second = load(tmp_path, "问题,答案\n厕所在哪？,三楼\n药房在哪,一楼").entries
    assert [entry.id for entry in first] == [entry.id for entry in reversed(second)]


def test_other_phrasings_come_from_one_cell_or_several(tmp_path):
    entry = load(tmp_path, '问题,答案,问法1,问法2\n药房在哪,一楼,"拿药|取药\n领药",配药').entries[0]
    assert entry.phrasings == ("拿药", "取药", "领药", "配药")


def test_a_workbook_reads_as_it_looks_and_hides_what_is_hidden(tmp_path):
    path = tmp_path / "k.xlsx"
    rows = [["问答表"], [], ["编号", "问题", "答案"], [1, "几点开门", datetime.time(8)]]
    book = workbook(path, [*rows, [2.0, "报销多少", 0.7], [3, "甲", "同一个答案"], [4, "乙"]])
    book.active["C5"].number_format = "0%"
    book.active.merge_cells("C6:C7")
    book.active["A4"].comment = openpyxl.comments.Comment("不要念", "")
    book.active["XFD1048576"].number_format = "0"
    for row in ([5, "多少钱", 15], [6, "旧问题", "旧答案"]):
        for column, value in enumerate(row, 1):
            cell = book.active.cell(row[0] + 3, column, value)
            cell.font = openpyxl.styles.Font(strike=row[0] == 6)
    book.active["C8"].number_format = '0.0"元"'
    draft = book.create_sheet("草稿")
    draft.append(["问题", "答案"])
    draft.append(["密码", "1234"])
    draft.sheet_state = "hidden"
    book.save(path)
    knowledge = load_knowledge([path])
    assert {entry.id: entry.answer for entry in knowledge.entries} == {
        "1": "8:00", "2": "70%", "3": "同一个答案", "4": "同一个答案", "5": "15.0元",
    }  # fmt: skip
    assert knowledge.skipped == [f"{path} [草稿]: a hidden sheet"]


def test_a_stray_file_in_the_folder_never_becomes_speech(tmp_path):
    (tmp_path / "old").mkdir()
    for stray in ("~$k.xlsx", ".k.csv", "notes.txt", "old/k.csv"):
        (tmp_path / stray).write_text("问题,答案\n秘密,秘密")
    (tmp_path / "k.CSV").write_text(CLEAN)
    (tmp_path / "knowledge.txt").write_text("老楼就是一号楼\n\n", "gbk")
    knowledge = load_knowledge([tmp_path, tmp_path / "k.CSV"])
    assert knowledge.entries == ENTRIES
    assert knowledge.background == ["老楼就是一号楼"]
    assert len(knowledge.skipped) == 4
    assert "老楼就是一号楼" not in knowledge.speakable()


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(limits.UNPACKED_BYTES + 1))
    (tmp_path / "many.csv").write_text(CLEAN)
    monkeypatch.setattr(limits, "ENTRIES", 1)
    for name in ("big.csv", "bomb.xlsx", "many.csv"):
        with pytest.raises(RobotQAError, match=f"{name}.*over the limit"):
            load_knowledge([tmp_path / name])
