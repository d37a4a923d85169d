"""The settings of denoising."""

from typing import ClassVar, Literal

from ...optics.settings import SAVING_SHORTCUTS, Saving
from ...pipeline.settings import Settings, TaskSettings, setting


class Joining(Settings):
    reach: int = setting(
        2, "How many planes on each side, in depth or time, lend their patches.", ge=0, le=5
    )
    frames: bool = setting(False, "Take separate images, in their order, for frames of one video.")


class Measuring(Settings):
    grain: Literal["auto", "white", "smooth"] = setting(
        "auto", "Whether the noise differs from pixel to pixel (white), or forms grains (smooth)."
    )


class Filtering(Settings):
    strength: float = setting(
        1.0, "Higher removes more noise, lower keeps more faint detail.", ge=0.1, le=5
    )
    hot_pixels: bool = setting(
        True, "Replace single pixels that are far brighter or darker than a lens can make them."
    )
    floats: bool = setting(
        False, "Give 32-bit floats, not whole numbers. That keeps levels below one count."
    )
    unclip: bool = setting(
        True, "Undo the shift of the mean where noise was clipped at black or white.", advanced=True
    )
    recurrence: bool = setting(
        True, "Filter each patch together with its likes. Else by itself.", advanced=True
    )


class DenoiseSettings(TaskSettings):
    """Remove noise by filtering each patch together with its likes."""

    task: ClassVar[str] = "denoise"
    shortcuts: ClassVar = {"strength": "result.strength", **SAVING_SHORTCUTS}
    noise: Measuring = Measuring()
    result: Filtering = Filtering()
    planes: Joining = Joining()
    saving: Saving = Saving()
