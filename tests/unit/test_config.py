import pytest

from robot_qa import Config, RobotQAError, load_config
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("knowlege = []", "knowlege"),
        ("[speak]\nsped = 1", "sped"),
        ("[speak]\nspeed = 9", "speed"),
        ("[recognize]\nengine = 'wisper'", "wisper"),
        ("[phrases]\nunkown = '好'", "unkown"),
        ("[phrases]\nunknown = ' '", "phrases"),
        ("cache = 3", "cache"),
        ("cache = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(tmp_path, text, named):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(RobotQAError, match=f"c.toml.*({named})"):
        load_config(tmp_path / "c.toml")


def test_paths_start_from_the_file_even_if_notepad_saved_it(tmp_path):
    (tmp_path / "c.toml").write_text("knowledge = ['k']\r\nmodels.source = 'usb'", "utf-8-sig")
    config = load_config(tmp_path / "c.toml")
    assert config.knowledge == (tmp_path / "k",)
    assert config.models.source == str(tmp_path / "usb")


def test_the_example_shows_the_defaults():
    example, defaults = load_config(ROOT / "deploy" / "config.example.toml"), Config()
    for section in ("recognize", "speak", "audio", "safety", "phrases"):
        assert getattr(example, section) == getattr(defaults, section)
