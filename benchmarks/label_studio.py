"""Label Studio as a peer: a private one on loopback, in its faster set-up of Gunicorn with two workers."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import requests

from tests.site import free_port, wait_until

NO_CALLS_HOME = {
    "COLLECT_ANALYTICS": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
}


class LabelStudio:
    def __init__(self, url: str) -> None:
        self.url = url
        self._session = requests.Session()
        self._session.trust_env = False

    def send(self, method: str, path: str, **options: Any) -> requests.Response:
        response = self._session.request(method, self.url + path, timeout=3600, **options)
        response.raise_for_status()
        return response

    def is_up(self) -> bool:
        with suppress(requests.ConnectionError):
            return self.send("GET", "/user/signup/").ok
        return False

    def sign_up(self) -> None:
        account = {"email": "benchmark@example.org", "password": os.urandom(12).hex()}
        self.send("POST", "/user/signup/", data={**account, "csrfmiddlewaretoken": self._session.cookies["csrftoken"]})

    def create_project(self, title: str, classes: list[str]) -> str:
        """Returns the project's path in the API."""
        choices = "".join(f'<Choice value="{name}"/>' for name in classes)
        question = f'<Choices name="label" toName="image">{choices}</Choices>'
        config = f'<View><Image name="image" value="$image"/>{question}</View>'
        project = self.send("POST", "/api/projects/", json={"title": title, "label_config": config}).json()
        return f"/api/projects/{project['id']}"


def annotation(label: str) -> dict[str, Any]:
    return {"result": [{"type": "choices", "from_name": "label", "to_name": "image", "value": {"choices": [label]}}]}


@contextmanager
def running(environment: Path, data: Path) -> Iterator[LabelStudio]:
    """`environment` is a virtual environment that holds label-studio and gunicorn."""
    data.mkdir()
    package, port = next(environment.glob("lib/*/site-packages/label_studio")), free_port()
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(data),
        "LABEL_STUDIO_BASE_DATA_DIR": str(data),
        "DJANGO_SETTINGS_MODULE": "core.settings.label_studio",
        "PYTHONPATH": str(package),
        "DEBUG": "false",
        **NO_CALLS_HOME,
    }
    with (data / "log").open("w") as log:
        options = {"env": variables, "cwd": data, "stdout": log, "stderr": log}
        subprocess.run([environment / "bin/python", package / "manage.py", "migrate"], check=True, **options)
        flags = ["--workers", "2", "--preload", "--timeout", "3600", "--bind", f"127.0.0.1:{port}"]
        with subprocess.Popen([environment / "bin/gunicorn", *flags, "core.wsgi:application"], **options) as server:
            try:
                peer = LabelStudio(f"http://127.0.0.1:{port}")
                wait_until(peer.is_up, 300)
                peer.sign_up()
                yield peer
            finally:
                server.terminate()
