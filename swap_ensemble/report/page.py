"""Fill a template to make one self-contained HTML page. Everything given to it is escaped."""

import base64
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from swap_ensemble import __version__
from swap_ensemble.report.style import Drawing
from swap_ensemble.report.wording import (
    counted,
    duration,
    expected,
    flag_meaning,
    moment,
    number,
    percent,
    precise,
    score_meaning,
    whole,
)

Drawings = Mapping[str, Drawing]

_FORMATS = (
    percent,
    whole,
    counted,
    number,
    precise,
    duration,
    moment,
    flag_meaning,
    expected,
    score_meaning,
)


def render_page(template: str, drawings: Drawings | None = None, **context: Any) -> str:
    """The page, with ``drawings`` inside it."""
    page = _templates().get_template(template)
    figures = {
        name: data_uri("image/svg+xml", drawing().encode())
        for name, drawing in (drawings or {}).items()
    }
    return page.render(figures=figures, version=__version__, **context)


def write_report(folder: Path, template: str, drawings: Drawings, **context: Any) -> None:
    """Write ``report.html``, and each drawing again under ``figures``."""
    page = render_page(template, drawings, **context)
    (folder / "report.html").write_text(page, encoding="utf-8")
    (folder / "figures").mkdir()
    for name, drawing in drawings.items():
        (folder / "figures" / f"{name}.svg").write_text(drawing(), encoding="utf-8")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("swap_ensemble.report"),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=["jinja2.ext.do"],
        lstrip_blocks=True,
    )
    formats = {show.__name__: show for show in _FORMATS}
    environment.filters.update(formats, labelled=_labelled, with_code=_with_code)
    environment.globals.update(formats)
    return environment


def data_uri(media_type: str, content: bytes) -> str:
    """``content`` as an address that holds it."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _with_code(text: str) -> Markup:
    """A message, with what it has in backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _labelled(rows: Markup, headings: Sequence[object]) -> Markup:
    """``rows`` with its heading on each cell, for a screen too narrow for the columns."""
    labelled = []
    for row in str(rows).split("<tr"):
        start, *cells = row.split("<td")
        labels = (f'<td data-label="{escape(heading)}"' for heading in headings)
        labelled.append(start + "".join(next(labels, "<td") + cell for cell in cells))
    return Markup("<tr".join(labelled))
