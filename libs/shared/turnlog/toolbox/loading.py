"""Imports the functions that a workflow names, and says where that fails."""

import inspect
import traceback
from pathlib import Path

from pydantic import PydanticUserError

from turnlog.toolbox.function import Function, Unusable
from turnlog.toolbox.modules import FolderModules
from turnlog.toolbox.results import describe
from turnlog.workflow.checks.tool_source import module_file
from turnlog.workflow.loading.catalog import Workflow
from turnlog.workflow.mistakes import Mistake
from turnlog.workflow.tool_names import mcp_server


class NotLoaded(Exception):
    def __init__(self, mistake: Mistake) -> None:
        super().__init__(str(mistake))
        self.mistake = mistake


def functions_named(workflow: Workflow) -> list[str]:
    agents = workflow.definition.agents.values()
    uses = [use for agent in agents for use in (*(tool.use for tool in agent.tools), agent.finish) if use]
    return [use for use in dict.fromkeys(uses) if mcp_server(use) is None]


def load_function(modules: FolderModules, folder: Path, use: str) -> Function:
    module, _, name = use.partition(":")
    file = module_file(folder, module)
    if file is None:
        raise NotLoaded(Mistake(folder / f"{module}.py", 1, "The file does not exist. Create it."))
    try:
        function = getattr(modules.load(module), name, None)
    except BaseException as error:
        raise NotLoaded(_import_mistake(error, folder, file)) from None
    if not callable(function):
        raise NotLoaded(Mistake(file, 1, f"There is no function {name!r}. Define it, or remove {use!r}."))
    try:
        return Function(function)
    except Unusable as error:
        text = str(error)
    except PydanticUserError as error:
        cause = error.message.partition(". ")[0].partition("\n")[0]
        text = f"{cause}. Use types that JSON can hold, such as str, int, Decimal, list or a pydantic model."
    except Exception as error:
        text = f"Its signature cannot be read ({describe(error)}). Import each type that it names."
    code = getattr(inspect.unwrap(function), "__code__", None)
    file, line = (Path(code.co_filename), code.co_firstlineno) if code else (file, 1)
    raise NotLoaded(Mistake(file, line, f"{name!r} cannot be a tool. {text}"))


def _import_mistake(error: BaseException, folder: Path, file: Path) -> Mistake:
    places = [(Path(frame.filename), frame.lineno or 1) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((Path(error.filename), error.lineno or 1))
    own = [
        place
        for place in places
        if place[0].is_relative_to(folder) and "site-packages" not in place[0].parts[len(folder.parts) :]
    ]
    remedy = "Install it where the worker runs." if isinstance(error, ModuleNotFoundError) else "Correct this line."
    file, line = own[-1] if own else (file, 1)
    return Mistake(file, line, f"The import failed ({describe(error)}). {remedy}")
