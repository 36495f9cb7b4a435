"""Fetches the speech models and converts them. No other module downloads."""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock

from robot_qa.config import Config, ModelSettings
from robot_qa.errors import RobotQAError
from robot_qa.shipped import damaged_file, sha256

CHECKSUMS = "checksums.json"
CHUNK = 2**18
log = logging.getLogger(__name__)


def recognizer_model(config: Config) -> str | None:
    settings = config.recognize
    return f"whisper-{settings.whisper_size}" if settings.engine == "whisper" else None


def voice_model(config: Config) -> str | None:
    if config.speak.engine != "kokoro":
        return None
    return "kokoro" if config.models.provider == "cpu" else "kokoro-float"


def model_folder(name: str, settings: ModelSettings) -> Path:
    """Where a model that has been set up lies."""
    folder = _place(name, settings)
    if not folder.is_dir():
        raise RobotQAError(f"{folder}: the {name} model is not set up. Run `robot-qa setup`.")
    return folder


def verified_folder(name: str, settings: ModelSettings) -> Path:
    """The same, for a service: a damaged model would load, and then mishear or mumble."""
    folder = model_folder(name, settings)
    if file := _damaged(name, folder):
        raise RobotQAError(f"{file}: damaged. Run `robot-qa setup`, or the installer again.")
    return folder


def remove_damaged(settings: ModelSettings, *names: str | None) -> None:
    for name in filter(None, names):
        if (folder := _place(name, settings)).is_dir() and _damaged(name, folder):
            shutil.rmtree(folder)


def _damaged(name: str, folder: Path) -> Path | None:
    if not name.startswith("whisper"):
        return damaged_file(folder, _description(name)["files"])
    try:
        return damaged_file(folder, json.loads((folder / CHECKSUMS).read_bytes()))
    except (OSError, ValueError):
        return folder / CHECKSUMS


def set_up(settings: ModelSettings, *names: str | None) -> None:
    """Fetch what is missing. A model's folder appears only once it is whole."""
    for name in filter(None, names):
        folder = _place(name, settings)
        if folder.is_dir():
            continue
        settings.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                _install(name, settings.source, folder)


def _place(name: str, settings: ModelSettings) -> Path:
    # A layout is raised when the converted graphs change, so that set-up makes them again.
    return settings.folder / f"{name}-v{_description(name)['layout']}"


def _description(name: str) -> Any:
    return json.loads(Path(__file__).with_name("hub_models.json").read_bytes())[name]


def _install(name: str, source: str, folder: Path) -> None:
    model = _description(name)
    log.info("Setting up %s from %s. This happens once.", name, source)
    fetched = folder.with_suffix(".download")
    for file, checksum in model["files"].items():
        target = fetched / file
        target.parent.mkdir(parents=True, exist_ok=True)
        if "://" in source:
            url = f"{source.rstrip('/')}/{model['repository']}/resolve/{model['revision']}/{file}"
            download(url, target, checksum)
        else:
            _copy(Path(source), model["repository"], file, target, checksum)
    if name.startswith("whisper"):
        from robot_qa.recognize.whisper_graphs import convert_whisper

        converted = folder.with_suffix(".converting")
        converted.mkdir(exist_ok=True)
        convert_whisper(fetched, converted)
        checksums = {f.name: sha256(f) for f in converted.iterdir() if f.name != CHECKSUMS}
        (converted / CHECKSUMS).write_text(json.dumps(checksums))
        converted.rename(folder)
        shutil.rmtree(fetched)
    else:
        fetched.rename(folder)


def download(url: str, target: Path, checksum: str) -> None:
    """Fetch the rest of `target`. The hub's own client starts an interrupted file from zero."""
    import requests
    from tqdm import tqdm

    have = target.stat().st_size if target.exists() else 0
    if have and sha256(target) == checksum:
        return
    headers = {"Range": f"bytes={have}-"} if have else {}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=(30, 300)) as response:
            # This status means whole but damaged, which the checksum reports below.
            if response.status_code != requests.codes.range_not_satisfiable:
                response.raise_for_status()
                start = have if response.status_code == requests.codes.partial_content else 0
                total = start + int(response.headers.get("Content-Length", 0))
                with (
                    target.open("ab" if start else "wb") as file,
                    tqdm(None, target.name, total, initial=start, unit="B", unit_scale=True) as bar,
                ):
                    for chunk in response.iter_content(CHUNK):
                        bar.update(file.write(chunk))
    except requests.RequestException as error:
        raise RobotQAError(
            f"{url}: the download stopped ({type(error).__name__}). Run `robot-qa setup` to resume,"
            " or give it a mirror or a folder with --source."
        ) from error
    _verify(target, checksum, url)


def _copy(source: Path, repository: str, file: str, target: Path, checksum: str) -> None:
    places = [source / repository / file, source / Path(repository).name / file]
    found = next((place for place in places if place.is_file()), None)
    if not found:
        raise RobotQAError(f"{places[0]}: not found. Copy it from huggingface.co/{repository}.")
    shutil.copyfile(found, target)
    _verify(target, checksum, str(found))


def _verify(target: Path, checksum: str, origin: str) -> None:
    if sha256(target) != checksum:
        target.unlink()
        raise RobotQAError(f"{origin}: damaged, or another version of the file. Fetch it again.")
