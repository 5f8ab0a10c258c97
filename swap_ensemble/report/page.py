"""Fill a template to make one self-contained HTML page. Everything given to it is escaped."""

import base64
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from swap_ensemble import __version__

MISSING = "\N{EN DASH}"


def render_page(template: str, drawings: Mapping[str, str] | None = None, **context: Any) -> str:
    """The page, with ``drawings`` (SVG documents, by name) inside it."""
    figures = {
        name: data_uri("image/svg+xml", drawing.encode())
        for name, drawing in (drawings or {}).items()
    }
    page = _templates().get_template(template)
    return page.render(figures=figures, version=__version__, **context)


def write_report(folder: Path, template: str, drawings: Mapping[str, str], **context: Any) -> None:
    """Write ``report.html``, and each drawing again under ``figures``."""
    (folder / "figures").mkdir()
    for name, drawing in drawings.items():
        (folder / "figures" / f"{name}.svg").write_text(drawing, encoding="utf-8")
    page = render_page(template, drawings, **context)
    (folder / "report.html").write_text(page, encoding="utf-8")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("swap_ensemble.report"),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=["jinja2.ext.do"],
        lstrip_blocks=True,
    )
    formats = {show.__name__: show for show in (percent, whole, counted, number, precise)}
    environment.filters.update(formats)
    environment.globals.update(formats)
    return environment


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
    if 0 < share < 0.0995:
        return f"{100 * share:.2g}%" if share >= 1e-5 else "<0.001%"
    if 0.99 < share < 1:
        return f"{share:.1%}" if share < 0.9995 else ">99.9%"
    return f"{share:.0%}"


def whole(value: float) -> str:
    """A count, with its thousands marked."""
    return f"{value:,.0f}" if math.isfinite(value) else MISSING


def counted(count: int, noun: str) -> str:
    """A count with its noun, plural unless there is one."""
    return f"{whole(count)} {noun}{'' if count == 1 else 's'}"


def precise(value: float) -> str:
    """A figure between 0 and 1 whose third decimal matters."""
    return number(value, ".3f")


def number(value: float, form: str = "z.2f") -> str:
    """Any other figure."""
    return format(value, form) if math.isfinite(value) else MISSING
