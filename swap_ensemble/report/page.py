"""Fill a template to make one self-contained HTML page. Everything given to it is escaped."""

import base64
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from swap_ensemble import __version__
from swap_ensemble.report.style import svg

MISSING = "\N{EN DASH}"


def write_page(
    path: Path,
    template: str,
    figures: Mapping[str, Figure],
    *,
    figure_folder: Path | None = None,
    **context: Any,
) -> None:
    """Write the page with its figures inside it, and in ``figure_folder`` too if one is given."""
    drawings = {name: svg(figure).encode() for name, figure in figures.items()}
    if figure_folder is not None:
        figure_folder.mkdir(exist_ok=True)
        for name, drawing in drawings.items():
            (figure_folder / f"{name}.svg").write_bytes(drawing)
    environment = Environment(
        loader=PackageLoader("swap_ensemble.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, whole=whole, number=number)
    sources = {name: data_uri("image/svg+xml", drawing) for name, drawing in drawings.items()}
    page = environment.get_template(template).render(
        figures=sources, version=__version__, **context
    )
    path.write_text(page, encoding="utf-8")


def data_uri(media_type: str, content: bytes) -> str:
    """``content`` as an address that holds it."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def percent(share: float) -> str:
    """A share, with more decimals where it is small or nearly whole.

    >>> percent(0.523), percent(0.073), percent(0.0007), percent(0.998), percent(1)
    ('52%', '7.3%', '0.07%', '99.8%', '100%')
    """
    if math.isnan(share):
        return MISSING
    if 0 < share < 0.01:
        return f"{100 * share:.2g}%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def whole(value: float) -> str:
    """A count, with its thousands marked."""
    return f"{value:,.0f}" if math.isfinite(value) else MISSING


def number(value: float, form: str = ".2f") -> str:
    """Any other figure."""
    return format(value, form) if math.isfinite(value) else MISSING
