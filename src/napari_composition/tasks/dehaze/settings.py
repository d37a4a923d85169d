"""The inputs and settings of dehazing."""

from typing import ClassVar

from ...optics.settings import SAVING_SHORTCUTS, Saving
from ...pipeline.inputs import IMAGES, Numbers
from ...pipeline.settings import Settings, TaskSettings, setting

GIVEN_AIRLIGHT = Numbers(
    "given_airlight",
    "The colour of the haze, from 0 to 1 in each channel, in place of the estimate.",
    alias="airlight",
)


class Pairing(Settings):
    recurrence: bool = setting(
        True, "Use co-occurring patches. Without them, only local cues are left.", advanced=True
    )


class HazeEstimation(Settings):
    spare_clear: bool = setting(
        True,
        "Remove less from a picture that shows little sign of haze, and none from a clear one.",
    )


class Clearing(Settings):
    strength: float = setting(1.0, "How much of the haze to remove.", ge=0, le=1.2)
    water_colour: float = setting(
        0.6, "How much of the blue or green cast to remove from underwater pictures.", ge=0, le=1
    )
    denoise: bool = setting(
        True, "Denoise where removing the haze would bring out the noise. Slow on noisy pictures."
    )


class DehazeSettings(TaskSettings):
    """Remove haze, fog or the veil of water."""

    task: ClassVar[str] = "dehaze"
    inputs: ClassVar = (IMAGES, GIVEN_AIRLIGHT)
    shortcuts: ClassVar = SAVING_SHORTCUTS
    pairs: Pairing = Pairing()
    airlight: Settings = Settings()
    transmission: HazeEstimation = HazeEstimation()
    result: Clearing = Clearing()
    saving: Saving = Saving()
