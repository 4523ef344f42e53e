"""Settings for rendering."""

from hostwise.settings.section import Section


class Browser(Section):
    pass
