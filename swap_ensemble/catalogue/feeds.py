"""Which columns of which tables go into the catalogue, and under what names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from swap_ensemble.catalogue.crowd import CROWD
from swap_ensemble.catalogue.pieces import Wanted
from swap_ensemble.catalogue.sources import Source, merged
from swap_ensemble.errors import InputError
from swap_ensemble.tables import tidy_name

Pick = tuple[int, str]
"""A table's position, and the tidy name of one of its columns."""


@dataclass(frozen=True)
class Feed:
    """What one table gives: its columns' tidy names, by the names that they take."""

    source: Source
    scores: dict[str, str] = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.source.id, self.scores, self.kept)


def chosen_feeds(sources: Sequence[Source], columns: Sequence[str] | None) -> list[Feed]:
    """The classifiers in ``columns``, or the default ones. A ``score`` folder is always one."""
    stems = _stems(sources)
    if columns is None:
        picks = [(n, name) for n, source in enumerate(sources) for name in _defaults(source)]
    else:
        picks = [pick for word in columns for pick in _find(word, sources, stems)]
        unused = set(range(len(sources))) - {n for n, _ in picks}
        picks += [(n, CROWD) for n in sorted(unused) if sources[n].is_crowd]
    if not picks:
        raise InputError(
            f"No column looks like a classifier's scores in {_listing(sources)}. "
            "Name them with --columns."
        )
    picks = list(dict.fromkeys(picks))
    uses = Counter(column for _, column in picks)
    feeds = [Feed(source) for source in sources]
    for n, column in picks:
        header = sources[n].headers[column]
        feeds[n].scores[header if uses[column] == 1 else f"{stems[n]}.{header}"] = column
    return feeds


def model_feeds(sources: Sequence[Source], words: dict[str, str]) -> list[Feed]:
    """One column for each of a model's classifiers, found by the word that ``words`` gives it."""
    sources = _as_parts(sources, {tidy_name(word) for word in words.values()})
    stems = _stems(sources)
    feeds = [Feed(source) for source in sources]
    for name, word in words.items():
        (n, column), *others = _find(word, sources, stems)
        if others:
            choices = " or ".join(f"{stems[k]}.{other}" for k, other in [(n, column), *others])
            raise InputError(f"{word} could be {choices}. {_remedy(list(words))}")
        feeds[n].scores[name] = column
    return feeds


def keeping(feeds: Sequence[Feed], keep: Sequence[str]) -> list[Feed]:
    """The feeds, each also carrying those columns of ``keep`` that its table has."""
    sources = [feed.source for feed in feeds]
    feeds = [replace(feed, kept=dict(feed.kept)) for feed in feeds]
    for word in keep:
        for n, column in _find(word, sources, _stems(sources), remedy="Correct --keep."):
            feeds[n].kept[word] = column
    return feeds


def _defaults(source: Source) -> list[str]:
    return [CROWD] if source.is_crowd else source.classifiers


def _find(
    word: str,
    sources: Sequence[Source],
    stems: Sequence[str],
    remedy: str = "Add the table that has it, or name the right columns with --columns.",
) -> list[Pick]:
    """The columns that a word names: ``column``, ``stem.column`` or a table's ``stem``."""
    word = tidy_name(word) or word
    every = [(n, column) for n, source in enumerate(sources) for column in source.headers]
    plain = [(n, column) for n, column in every if column == word]
    found = (
        [(n, column) for n, column in plain if column == CROWD or not sources[n].is_crowd]
        or plain
        or [(n, column) for n, column in every if tidy_name(f"{stems[n]}.{column}") == word]
        or [
            (n, column)
            for n, source in enumerate(sources)
            if tidy_name(stems[n]) == word
            for column in _defaults(source)
        ]
    )
    if not found:
        raise InputError(f"There is no column {word} in {_listing(sources)}. {remedy}")
    return [(n, CROWD if sources[n].is_crowd and c == "evidence" else c) for n, c in found]


def _as_parts(sources: Sequence[Source], names: set[str]) -> list[Source]:
    """Merge the tables that have the same columns, one of which is asked for by its plain name."""
    groups: dict[object, list[Source]] = {}
    for n, source in enumerate(sources):
        is_part = not source.is_crowd and names & source.headers.keys()
        groups.setdefault(frozenset(source.headers) if is_part else n, []).append(source)
    return [merged(group) for group in groups.values()]


def _stems(sources: Sequence[Source]) -> list[str]:
    """A short name for each table, lengthened only as far as it takes to tell them apart."""
    stems = [source.stem for source in sources]
    for longer in (
        [f"{source.path.absolute().parent.name}/{source.stem}" for source in sources],
        [f"{source.stem}-{n}" for n, source in enumerate(sources, 1)],
    ):
        uses = Counter(map(tidy_name, stems))
        stems = [s if uses[tidy_name(s)] == 1 else longer[n] for n, s in enumerate(stems)]
    return stems


def _listing(sources: Sequence[Source]) -> str:
    columns = ([CROWD] if source.is_crowd else source.headers.values() for source in sources)
    pairs = zip(sources[:12], columns, strict=False)
    return " or ".join(f"{source.path} ({', '.join(names)[:200]})" for source, names in pairs)


def _remedy(names: Sequence[str]) -> str:
    return f"Give --columns with one name for each of {', '.join(names)}, in that order."
