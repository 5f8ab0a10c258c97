"""What the input tables add to a published catalogue: positions, and columns with their units."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from swap_ensemble.catalogue import Source
from swap_ensemble.errors import InputError
from swap_ensemble.ids import look_up
from swap_ensemble.inputs.finished import PROBABILITIES, read_rows
from swap_ensemble.inputs.positions import degrees_per_unit
from swap_ensemble.publishing.columns import COLUMNS, POSITIONS
from swap_ensemble.tables import tidy_name
from swap_ensemble.tables.described import Meaning
from swap_ensemble.tables.frames import meanings_in
from swap_ensemble.twins import position_columns


class Survey:
    """The input catalogue and the ranking. A column comes from the first that has it."""

    def __init__(self, catalogue: Source | None, ranking: Source | None, keep: Sequence[str]):
        self._owners: dict[str, Source] = {}
        self._meanings: dict[str, Meaning] = {}
        for source, spare in ((ranking, {"rank", *PROBABILITIES}), (catalogue, set())):
            if source:
                names = [name for name in source.headers if name not in {source.id, *spare}]
                self._owners = dict.fromkeys(names, source) | {
                    name: owner for name, owner in self._owners.items() if name not in names
                }
                said = meanings_in(source.files[0])
                self._meanings |= {name: said.get(name, Meaning()) for name in names}
        self.positions = position_columns(self._owners)
        if missing := [name for name in keep if tidy_name(name) not in self._owners]:
            raise InputError(
                f"There is no column {missing[0]} to keep, only {', '.join(self._owners)[:300]}. "
                "Correct --keep, or add --catalogue."
            )
        self._kept = [*dict.fromkeys([*self.positions, *map(tidy_name, keep or self._owners)])]

    def placed(self, objects: pd.DataFrame) -> pd.DataFrame:
        """``objects`` with ``ra`` and ``dec`` in degrees, if the tables have positions."""
        if not self.positions:
            return objects
        ra, dec = self._read(objects.index, self.positions).items()
        return objects.assign(ra=self._degrees(*ra), dec=self._degrees(*dec))

    def described(
        self, objects: pd.DataFrame, words: Mapping[str, object]
    ) -> tuple[pd.DataFrame, dict[str, Meaning]]:
        """The catalogue of ``objects``, and its meanings. ``words`` complete ``COLUMNS``."""
        given, meanings = self._columns(objects.index)
        own = objects.assign(object_id=objects.index).filter(list(COLUMNS))
        own = own.astype(dict.fromkeys({"is_lens", "n_looks", "n_markers"} & {*own}, "Int64"))
        n_positions = len(self.positions)
        parts = (own.iloc[:, :1], given.iloc[:, :n_positions], own.iloc[:, 1:])
        whole = pd.concat([*parts, given.iloc[:, n_positions:]], axis=1).reset_index(drop=True)
        for name, (description, *others) in COLUMNS.items():
            meanings[name] = Meaning(description.format(**words), *others)
        return whole, {name: meanings[name] for name in whole}

    def _columns(self, ids: pd.Index) -> tuple[pd.DataFrame, dict[str, Meaning]]:
        """The kept columns for ``ids``, positions first, under the headers that they came with."""
        table, meanings = self._read(ids, self._kept), {}
        usual = dict(zip(self.positions, POSITIONS, strict=False))
        for name in self._kept:
            header = "input_" * (name in COLUMNS) + self._owners[name].headers[name]
            pairs = zip(
                self._meanings.get(name, Meaning()), usual.get(name, Meaning()), strict=True
            )
            meanings[header] = Meaning(*(own or default for own, default in pairs))
        return table.set_axis(list(meanings), axis=1), meanings

    def _read(self, ids: pd.Index, names: Sequence[str]) -> pd.DataFrame:
        columns: dict[str, object] = {}
        for source in {id(self._owners[name]): self._owners[name] for name in names}.values():
            rows = read_rows(source, ids, [name for name in names if self._owners[name] is source])
            if rows.empty and len(ids):
                raise InputError(
                    f"{source.path} has none of the objects, such as {ids[0]}. Name its id column "
                    "with --id."
                )
            columns |= {name: look_up(_with_gaps(rows[name], ids), ids) for name in rows}
        return pd.DataFrame(columns, ids)[list(names)]

    def _degrees(self, name: str, values: pd.Series) -> pd.Series:
        (scale,) = degrees_per_unit(self._owners[name].files[0], [name])
        unit = self._meanings[name].unit
        path, angles = self._owners[name].path, pd.to_numeric(values, errors="coerce")
        if np.isnan(scale):
            raise InputError(f"{path}: {name} is in {unit}. Give positions as decimal degrees.")
        for row, cell in values[angles.isna() & values.notna()][:1].items():
            raise InputError(
                f"{next(self._owners[name].places(row))}: {name} is {str(cell)[:40]!r}. Give "
                "positions as decimal degrees."
            )
        return angles.astype(float) * scale


def _with_gaps(column: pd.Series, ids: pd.Index) -> pd.Series:
    """Integers in a type that can be missing, where some of ``ids`` are, without being rounded."""
    is_whole = column.dtype.kind in "iub" and len(column) < len(ids)
    return column.convert_dtypes() if is_whole else column
