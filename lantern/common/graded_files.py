"""Loading `agent.py` and `mcp_server.py`, which hold the agent and the tools.

In a checkout they lie beside the package, and the wheel holds them in `lantern/graded/`.
"""

import ast
import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from lantern.errors import LanternError

AGENT, SERVER = ENTRY_POINTS = ("agent.py", "mcp_server.py")

_PACKAGE = Path(__file__).resolve().parent.parent
FOLDER = _PACKAGE / "graded" if (_PACKAGE / "graded").is_dir() else _PACKAGE.parent


def load(file: Path, name: str) -> ModuleType:
    """Run a file as a new module, as the course's grader does."""
    spec = spec_from_file_location(name, file)
    assert spec and spec.loader
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def constants(folder: Path = FOLDER) -> dict[str, str]:
    """The default settings, such as `LLM_MODEL`, that a folder's `agent.py` sets to a string."""
    return {name: value for name, value in _assignments(folder / AGENT).items() if value}


def policy_names(folder: Path = FOLDER) -> list[str]:
    """The keys of `POLICIES` in a folder's `agent.py`."""
    table = _assigned_nodes(folder / AGENT).get("POLICIES")
    keys = table.keys if isinstance(table, ast.Dict) else []
    return [str(key.value) for key in keys if isinstance(key, ast.Constant)]


def default_of(name: str, otherwise: str) -> str:
    """The default for a setting, as this project's own `agent.py` gives it."""
    if value := _own_assignments().get(name, otherwise):
        return value
    raise LanternError(f'{name} in {FOLDER / AGENT} should be a plain string: {name} = "...".')


@cache
def _own_assignments() -> dict[str, str | None]:
    return _assignments(FOLDER / AGENT)


def _assignments(file: Path) -> dict[str, str | None]:
    """Each default setting that the file assigns. Its value is None unless it is a plain string."""
    return {
        name: node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
        for name, node in _assigned_nodes(file).items()
        if name in ("LLM_MODEL", "LOOKAHEAD", "AGENT_POLICY")
    }


def _assigned_nodes(file: Path) -> dict[str, ast.expr | None]:
    """Parse the file without running it, so that the server never has to import the agent."""
    try:
        statements = ast.parse(file.read_bytes(), file).body if file.exists() else []
    except (OSError, SyntaxError, ValueError) as error:
        raise LanternError(f"Cannot read {file}: {error}.") from None
    found: dict[str, ast.expr | None] = {}
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = value
    return found


@cache
def agent_module() -> ModuleType:
    return load(FOLDER / AGENT, "lantern_agent")
