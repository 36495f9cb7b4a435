"""The one configuration, read from one TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import platformdirs
from msgspec import Meta, Struct, field

from robot_qa.errors import RobotQAError
from robot_qa.limits import TEXT_CHARACTERS
from robot_qa.text.language import language_data

APP = "robot-qa"


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the file."""


class ModelSettings(Section, frozen=True):
    folder: Path = field(default_factory=lambda: platformdirs.user_data_path(APP) / "models")
    """Where `setup` puts the speech models."""
    source: str = "https://huggingface.co"
    """The hub, a mirror of it, or a folder that holds copies of its repositories."""


class RecognizeSettings(Section, frozen=True):
    engine: Literal["whisper", "vosk"] = "whisper"
    whisper_size: Literal["small", "base"] = "small"
    vosk_model: Path | None = None


class SpeakSettings(Section, frozen=True):
    engine: Literal["kokoro", "pyttsx3"] = "kokoro"
    system_voice: str = ""
    """For pyttsx3; empty finds a Mandarin one."""
    speed: Annotated[float, Meta(ge=0.5, le=2)] = 1.0


class AudioSettings(Section, frozen=True):
    microphone: str | None = None
    loudspeaker: str | None = None
    """Part of the device's name; the system's default if absent."""
    end_silence_s: Annotated[float, Meta(ge=0.2, le=5)] = 0.7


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
    models: ModelSettings = field(default_factory=ModelSettings)
    recognize: RecognizeSettings = field(default_factory=RecognizeSettings)
    speak: SpeakSettings = field(default_factory=SpeakSettings)
    audio: AudioSettings = field(default_factory=AudioSettings)
    bus: BusSettings = field(default_factory=BusSettings)
    safety: SafetySettings = field(default_factory=SafetySettings)
    phrases: dict[str, Annotated[str, Meta(pattern=r"\w", max_length=TEXT_CHARACTERS)]] = {}
    """Replacements for the fixed phrases."""

    def fixed_phrases(self) -> dict[str, str]:
        return language_data("phrases") | self.phrases


def load_config(path: Path | None = None) -> Config:
    """Read `path`, or else the user's file, or else the system's, or else take the defaults."""
    usual = (platformdirs.user_config_path(APP), Path("/etc", APP))
    files = [path] if path else [file for each in usual if (file := each / "config.toml").exists()]
    if not files:
        return Config()
    file = files[0]

    def beside_file(_: type, value: object) -> Path:
        if not isinstance(value, str):
            raise TypeError("Expected a path in quotes")
        return file.absolute().parent / Path(value).expanduser()

    try:
        config = msgspec.convert(
            tomllib.loads(file.read_text("utf-8-sig")), Config, dec_hook=beside_file
        )
    except UnicodeDecodeError:
        raise RobotQAError(f"{file}: TOML must be UTF-8. Save it again as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise RobotQAError(f"{file}: {error}") from None
    known = language_data("phrases")
    if unknown := sorted(config.phrases.keys() - known.keys()):
        raise RobotQAError(f"{file}: unknown phrase `{unknown[0]}`. Use {', '.join(known)}.")
    if "://" in config.models.source:
        return config
    models = ModelSettings(config.models.folder, str(beside_file(Path, config.models.source)))
    return msgspec.structs.replace(config, models=models)
