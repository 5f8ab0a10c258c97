"""Score, calibrate, fuse and steer Zooniverse searches for rare objects."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swap_ensemble.campaign import Campaign
    from swap_ensemble.config import Config
    from swap_ensemble.ensemble import Ensemble

__all__ = ["Campaign", "Config", "Ensemble"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without numba or scikit-learn."""
    if name in __all__:
        return getattr(import_module(f"swap_ensemble.{name.lower()}"), name)
    raise AttributeError(f"module 'swap_ensemble' has no attribute {name!r}")
