"""Options and output that the commands share."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Annotated

import typer

ConfigOption = Annotated[
    str | None,
    typer.Option("--config", metavar="PRESET|FILE", help="A preset's name, or a TOML file."),
]
SeedOption = Annotated[int, typer.Option(min=0, help="For the random draws.")]


def painters(most: int, ending: str = "svg") -> AbstractContextManager[None]:
    """Spare processes that load matplotlib while the command works. Enter before ``progress``."""
    from swap_ensemble.processes import spare_processes

    return spare_processes(most, "matplotlib.figure", f"matplotlib.backends.backend_{ending}")


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A callback that names the step under way, on standard error."""
    if not sys.stderr.isatty():
        yield lambda step: typer.echo(f"{step}...", err=True)
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(step))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print ``rows`` as plain text, whatever markup their cells resemble."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(Text(name), overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)
