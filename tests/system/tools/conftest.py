from tests.support.toolboxes import tools  # noqa: F401
