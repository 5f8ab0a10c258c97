"""Settings: strict, typed, and read from TOML. A preset is only a config file."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from swap_ensemble.config.campaign import (
    CrowdConfig,
    QueueConfig,
    RetirementConfig,
    TrainingConfig,
)
from swap_ensemble.config.ensemble import EnsembleConfig
from swap_ensemble.config.live import LiveConfig
from swap_ensemble.config.reading import GoldsConfig, VotesConfig
from swap_ensemble.config.section import Section, merge
from swap_ensemble.config.zooniverse import ZooniverseConfig
from swap_ensemble.errors import InputError

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}


class Config(Section):
    """Every setting. The defaults are our best method; the presets are the published ones."""

    votes: VotesConfig = Field(default_factory=VotesConfig)
    golds: GoldsConfig = Field(default_factory=GoldsConfig)
    crowd: CrowdConfig = Field(default_factory=CrowdConfig)
    retirement: RetirementConfig = Field(default_factory=RetirementConfig)
    queue: QueueConfig = Field(default_factory=QueueConfig)
    training: TrainingConfig = Field(default_factory=TrainingConfig)
    ensemble: EnsembleConfig = Field(default_factory=EnsembleConfig)
    live: LiveConfig = Field(default_factory=LiveConfig)
    zooniverse: ZooniverseConfig = Field(default_factory=ZooniverseConfig)

    @classmethod
    def load(cls, source: str | Path | None = None) -> Self:
        """Read a preset by name, or a TOML file, which may start with ``preset = "NAME"``."""
        if source is None:
            return cls()
        settings = read_toml(PRESETS.get(str(source), Path(source)))
        if (preset := settings.pop("preset", None)) is not None:
            if str(preset) not in PRESETS:
                raise InputError(f"{source}: no preset {preset!r}. Use {', '.join(PRESETS)}.")
            settings = merge(read_toml(PRESETS[preset]), settings)
        return cls.parse(settings, source=str(source))


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a TOML file."""
    if not path.is_file():
        raise InputError(f"{path} is neither a file nor a preset ({', '.join(PRESETS)}).")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Correct it there.") from None
