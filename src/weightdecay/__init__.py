"""What weight decay does to a network that learns from a teacher."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .version import __version__

if TYPE_CHECKING:
    from . import perceptron
    from .api import branch, critical_decay, fixed_point, integrate, optimize, run, simulate, small_eta
    from .plotting import style
    from .plotting.plot import plot
    from .settings.activation import Activation
    from .settings.base import SettingsError
    from .settings.run import Status
    from .settings.scenario import Scenario
    from .settings.schedule import Schedule
    from .solvers.equations import Equations

_PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package, and a checkout beside `src`.
WORKFLOW = ((_PACKAGE if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]) / "workflow/Snakefile").as_posix()
"""The path to `include:` in a Snakefile."""

__all__ = [
    "WORKFLOW",
    "Activation",
    "Equations",
    "Scenario",
    "Schedule",
    "SettingsError",
    "Status",
    "__version__",
    "branch",
    "critical_decay",
    "fixed_point",
    "integrate",
    "optimize",
    "perceptron",
    "plot",
    "run",
    "simulate",
    "small_eta",
    "style",
]

_SUBMODULES = {"perceptron": ".perceptron", "style": ".plotting.style"}
_MODULES = {
    "Activation": ".settings.activation",
    "Equations": ".solvers.equations",
    "Scenario": ".settings.scenario",
    "Schedule": ".settings.schedule",
    "SettingsError": ".settings.base",
    "Status": ".settings.run",
    "plot": ".plotting.plot",
}


def __getattr__(name: str) -> Any:
    # Names load on first use, because every cluster job imports the package to parse the Snakefile.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _SUBMODULES:
        return import_module(_SUBMODULES[name], __name__)
    value = getattr(import_module(_MODULES.get(name, ".api"), __name__), name)
    if name in ("Activation", "Scenario", "Schedule"):
        import_module(".signatures", __name__).describe(value)
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return __all__
