import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from robot_qa import RobotQAError
from robot_qa.config import ModelSettings
from robot_qa.speech_models import CHUNK, download, model_folder, set_up

WEIGHTS = bytes(range(256)) * (CHUNK // 64)
CHECKSUM = hashlib.sha256(WEIGHTS).hexdigest()


@pytest.fixture
def flaky_hub():
    """Hangs up half-way through a download that starts from zero."""
    starts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            starts.append(start)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(WEIGHTS) - start))
            self.end_headers()
            self.wfile.write(WEIGHTS[start:] if start else WEIGHTS[: len(WEIGHTS) // 2])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/model", starts
        server.shutdown()


def test_an_interrupted_download_resumes(tmp_path, flaky_hub):
    url, starts = flaky_hub
    with pytest.raises(RobotQAError, match="resume"):
        download(url, tmp_path / "model", CHECKSUM)
    for _ in range(2):
        download(url, tmp_path / "model", CHECKSUM)
    assert (tmp_path / "model").read_bytes() == WEIGHTS
    assert starts == [0, len(WEIGHTS) // 2]


def test_a_damaged_download_is_thrown_away(tmp_path, flaky_hub):
    (tmp_path / "model").write_bytes(b"wrong")
    with pytest.raises(RobotQAError, match="damaged"):
        download(flaky_hub[0], tmp_path / "model", CHECKSUM)
    assert not (tmp_path / "model").exists()


def test_models_come_from_a_folder_and_then_need_no_source(tmp_path, config):
    settings = ModelSettings(tmp_path / "models", str(tmp_path))
    with pytest.raises(RobotQAError, match="tokenizer.json: not found"):
        set_up(settings, "kokoro")
    with pytest.raises(RobotQAError, match="robot-qa setup"):
        model_folder("kokoro", settings)
    stick = tmp_path / "Kokoro-82M-v1.0-ONNX"
    stick.symlink_to(model_folder("kokoro", config.models))
    set_up(settings, "kokoro")
    stick.unlink()
    set_up(settings, "kokoro")
    assert (model_folder("kokoro", settings) / "onnx" / "model_quantized.onnx").is_file()
