"""What every group of settings has in common."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from swap_ensemble.errors import InputError

Probability = Annotated[float, Field(gt=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """Frozen, strictly typed settings. A field's docstring is its comment in ``init``."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    where_listed: ClassVar[str] = "`swap-ensemble init` lists them all"

    @classmethod
    def parse(cls, settings: Mapping[str, Any], *, source: str = "settings") -> Self:
        """Validate nested ``settings``, naming ``source`` and each key at fault."""
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            faults = "; ".join(_describe(fault, cls.where_listed) for fault in error.errors())
            raise InputError(f"{source}: {faults}.") from None

    def updated(self, **changes: Any) -> Self:
        """A copy with ``changes``: ``config.updated(crowd={"prior": 1e-3})``."""
        return self.parse(merge(self.model_dump(exclude_unset=True), changes))


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay ``changes`` over ``base``, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if nested else value
    return merged


def _describe(fault: Mapping[str, Any], where_listed: str) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"{key} is not a setting ({where_listed})"
    return f"{key}: {fault['msg']}"
