"""The JavaScript that runs in pages."""

from importlib.resources import files

_FOLDER = files(__name__)
_CONTROLS = (_FOLDER / "controls.js").read_text("utf-8")


def _function(name: str) -> str:
    """The file is the body of a function of `options`, and can use what controls.js defines."""
    return f"async options => {{\n{_CONTROLS}\n{(_FOLDER / name).read_text('utf-8')}\n}}"


WATCH = (_FOLDER / "watch.js").read_text("utf-8")
CONSENT = _function("consent.js")
BEHAVIORS = _function("behaviors.js")
ROUTES = _function("routes.js")
LOGIN = _function("login.js")
