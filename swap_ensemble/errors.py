"""The errors that a user can act on. Each message gives the cause and the remedy."""

from importlib.util import find_spec


class SwapEnsembleError(Exception):
    """A failure that is reported as a message, without a traceback."""


class InputError(SwapEnsembleError, ValueError):
    """A file, a table, a setting or an argument cannot be used as it is."""


def require_extra(extra: str, module: str) -> None:
    """Fail with the install command unless ``module``, which ``extra`` provides, is present."""
    if find_spec(module) is None:
        raise SwapEnsembleError(
            f"This needs {module}, from the {extra!r} extra. "
            f'In a clone of swap_ensemble, run: pip install ".[{extra}]"'
        )
