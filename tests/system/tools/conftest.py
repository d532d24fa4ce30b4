from tests.support.toolboxes import tool_processes, tools  # noqa: F401
