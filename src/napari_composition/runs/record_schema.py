"""What `run.json` must hold, so that a damaged one is refused when it is opened."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt, model_validator

from ..images.item import Origin
from ..images.units import Placement


class ImageRecord(BaseModel):
    name: str
    stem: str
    saved_as: str
    shape: Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=3)]
    is_rgb: bool
    placement: Placement
    origin: Annotated[Origin, BeforeValidator(lambda stated: {**stated, "path": None})]
    paths: list[Path] = []
    bytes: int | None = None
    channels: tuple[str, ...] = ()  # format 1 states none
    parts: list["ImageRecord"] = []  # the channels that it was merged from

    @model_validator(mode="after")
    def _axes_fit(self) -> Self:
        if len(self.origin.axes) != len(self.origin.shape):
            raise ValueError("the axes do not fit the shape")
        if not len(self.shape) == len(self.placement.scale) == len(self.placement.translate):
            raise ValueError("the placement does not fit the shape")
        return self


class LayerRecord(BaseModel):
    name: str
    stage: str
    form: Literal["planes", "figure", "marks"]
    style: dict[str, Any]
    visible: bool
    files: str | None
    kind: Any = None
    steps: PositiveInt | None = None
    zoom: PositiveInt = 1
    is_composite: bool = False
    largest: int = 0
    height: float = 0.35
    tip: str = ""

    @model_validator(mode="after")
    def _kind_fits(self) -> Self:
        kinds = {
            "planes": ("image", "labels"),
            "marks": ("points", "vectors", "tracks"),
            "figure": (None,),
        }
        if self.kind not in kinds[self.form]:
            raise ValueError(f"{self.form} cannot be of the kind {self.kind}")
        return self


class RunRecord(BaseModel):
    inputs: dict[str, Any]
    collections: dict[str, Annotated[list[ImageRecord], Field(min_length=1)]]
    layers: list[LayerRecord] = Field(min_length=1)
