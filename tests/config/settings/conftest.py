import json

import pytest

from hostwise_config.settings_loading import load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Saves files by name and loads them in order. Those in `beside` are only saved."""
    monkeypatch.chdir(tmp_path)

    def save(name, content):
        path = tmp_path / "conf" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content, indent="\t") if isinstance(content, dict | list) else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path.relative_to(tmp_path)

    def load(files=None, *assignments, beside=None, **environ):
        for name, content in (beside or {}).items():
            save(name, content)
        return load_settings([save(*file) for file in (files or {}).items()], assignments, environ)

    return load
