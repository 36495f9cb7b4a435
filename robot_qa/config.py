"""The one configuration, read from one TOML file."""

import platform
import tomllib
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import platformdirs
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from robot_qa.errors import RobotQAError
from robot_qa.limits import TEXT_CHARACTERS
from robot_qa.opening_hours import parse_span
from robot_qa.text.language import language_data

APP = "robot-qa"
Provider = Literal["cpu", "cuda", "tensorrt"]
Content = TypeVar("Content")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the file."""


class ModelSettings(Section, frozen=True):
    folder: Path = field(default_factory=lambda: platformdirs.user_data_path(APP) / "models")
    """Where `setup` puts the speech models."""
    source: str = "https://huggingface.co"
    """The hub, a mirror of it, or a folder that holds copies of its repositories."""
    provider: Provider = "cpu"


class RecognizeSettings(Section, frozen=True):
    engine: Literal["whisper", "vosk"] = "whisper"
    whisper_size: Literal["small", "base"] = "small"
    vosk_model: Path | None = None


class SpeakSettings(Section, frozen=True):
    engine: Literal["kokoro", "pyttsx3"] = "kokoro"
    system_voice: str = ""
    """For pyttsx3; empty finds a Mandarin one."""
    speed: Annotated[float, Meta(ge=0.5, le=2)] = 1.0
    volume: Annotated[float, Meta(ge=0.05, le=1)] = 1.0


class AudioSettings(Section, frozen=True):
    microphone: str | None = None
    loudspeaker: str | None = None
    """Part of the device's name; the system's default if absent."""
    end_silence_s: Annotated[float, Meta(ge=0.2, le=5)] = 1.2
    """The longest pause inside a question. A complete question is answered sooner."""


class ListenSettings(Section, frozen=True):
    """Who gets ordinary replies. An emergency is heard from anyone."""

    mode: Literal["open", "invited"] = "open"
    """Invited is by the talk button, a presence message or the wake phrase."""
    wake_phrase: Annotated[str, Meta(pattern=r"^$|\w\W*\w\W*\w")] = ""
    near_dbfs: Annotated[float, Meta(le=0)] = -45
    """Speech that never gets this loud is distant talk."""

    def __post_init__(self) -> None:
        if self.wake_phrase and self.mode == "open":
            raise ValueError('A wake phrase needs mode = "invited"')


class DialogSettings(Section, frozen=True):
    desk_hours: tuple[str, ...] = ()
    """When the desk is staffed; none means always."""
    forget_s: Annotated[float, Meta(ge=3, le=600)] = 20
    """A silence this long after a reply means that the patient has gone."""
    learn: bool = False

    def __post_init__(self) -> None:
        for span in self.desk_hours:
            parse_span(span)


class AlertSettings(Section, frozen=True):
    robot: Annotated[str, Meta(max_length=200)] = field(default_factory=platform.node)
    place: Annotated[str, Meta(max_length=200)] = ""
    webhook: Annotated[str, Meta(pattern=r"^$|^https?://[^\s/]\S*$")] = ""
    local_only: bool = False
    """The hospital's choice to have no webhook."""
    repeat_s: Annotated[float, Meta(ge=1)] = 20
    call_aloud_s: Annotated[float, Meta(ge=0)] = 120


class MetricsSettings(Section, frozen=True):
    port: Annotated[int, Meta(ge=0, le=65535)] = 0
    """0 is off."""
    host: str = "127.0.0.1"


class BusSettings(Section, frozen=True):
    folder: Path = field(default_factory=lambda: platformdirs.user_state_path(APP) / "bus")


class SafetySettings(Section, frozen=True):
    """The hospital's own additions to the lexicon."""

    emergency: tuple[Annotated[str, Meta(min_length=2)], ...] = ()
    self_harm: tuple[Annotated[str, Meta(min_length=2)], ...] = ()
    clinical: tuple[Annotated[str, Meta(min_length=2)], ...] = ()


class Config(Section, frozen=True):
    knowledge: tuple[Path, ...] = ()
    """Files and folders; none means the fictional sample hospital."""
    cache: Path = field(default_factory=lambda: platformdirs.user_cache_path(APP))
    state: Path = field(default_factory=lambda: platformdirs.user_state_path(APP))
    """The knowledge's versions and the alerts. Unlike the cache, it cannot be made again."""
    allow_sample: bool = False
    """Lets `service` serve the fictional sample hospital."""
    models: ModelSettings = field(default_factory=ModelSettings)
    recognize: RecognizeSettings = field(default_factory=RecognizeSettings)
    speak: SpeakSettings = field(default_factory=SpeakSettings)
    audio: AudioSettings = field(default_factory=AudioSettings)
    listen: ListenSettings = field(default_factory=ListenSettings)
    dialog: DialogSettings = field(default_factory=DialogSettings)
    alert: AlertSettings = field(default_factory=AlertSettings)
    metrics: MetricsSettings = field(default_factory=MetricsSettings)
    bus: BusSettings = field(default_factory=BusSettings)
    safety: SafetySettings = field(default_factory=SafetySettings)
    phrases: dict[str, Annotated[str, Meta(pattern=r"\w", max_length=TEXT_CHARACTERS)]] = {}
    """Replacements for the fixed phrases."""

    def fixed_phrases(self) -> dict[str, str]:
        return language_data("phrases") | self.phrases

    def to_json(self) -> bytes:
        """For a child process."""
        return msgspec.json.encode(self, enc_hook=str)

    @classmethod
    def from_json(cls, line: bytes) -> "Config":
        return msgspec.json.decode(line, type=cls, dec_hook=lambda _, path: Path(path))


def load_config(path: Path | None = None) -> Config:
    """Read `path`, or else the user's file, or else the system's, or else take the defaults."""
    usual = (platformdirs.user_config_path(APP), Path("/etc", APP))
    files = [path] if path else [file for each in usual if (file := each / "config.toml").exists()]
    if not files:
        return Config()
    file = files[0]
    config = read_toml(file, Config)
    known = language_data("phrases")
    if unknown := sorted(config.phrases.keys() - known.keys()):
        raise RobotQAError(f"{file}: unknown phrase `{unknown[0]}`. Use {', '.join(known)}.")
    if "://" in config.models.source:
        return config
    source = str(_beside(file, config.models.source))
    return replace(config, models=replace(config.models, source=source))


def read_toml(file: Path, kind: type[Content]) -> Content:
    """Paths in it start from its own folder."""
    try:
        fields = tomllib.loads(file.read_text("utf-8-sig"))
        return msgspec.convert(fields, kind, dec_hook=lambda _, path: _beside(file, path))
    except UnicodeDecodeError:
        raise RobotQAError(f"{file}: TOML must be UTF-8. Save it again as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise RobotQAError(f"{file}: {error}") from None


def _beside(file: Path, path: object) -> Path:
    if not isinstance(path, str):
        raise TypeError("Expected a path in quotes")
    return file.absolute().parent / Path(path).expanduser()
