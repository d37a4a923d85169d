"""The settings of dehazing, deblurring and upscaling. Imports nothing heavy."""

from typing import ClassVar, Literal

from ..pipeline.settings import Settings, TaskSettings, setting


class Shake(Settings):
    least_blur: float = setting(
        1.5,
        "Images whose blur has a smaller radius than this, in pixels, are left as they are.",
        ge=0,
        le=20,
    )
    verify: bool = setting(
        True, "Leave an image as it is unless removing the blur is seen to improve it."
    )
    recurrence: bool = setting(
        True, "Use patch recurrence. Without it, only the gradient prior is left.", advanced=True
    )


class Sharpening(Settings):
    strength: float = setting(
        1.0, "Higher gives more detail, lower gives less noise and ringing.", ge=0.1, le=5
    )


class DeblurSettings(TaskSettings):
    """Remove camera shake or defocus without knowing the blur."""

    task: ClassVar[str] = "deblur"
    kernel: Shake = Shake()
    result: Sharpening = Sharpening()


class DeconvolveSettings(TaskSettings):
    """Remove a known blur."""

    task: ClassVar[str] = "deconvolve"
    result: Sharpening = Sharpening()


class Pairing(Settings):
    recurrence: bool = setting(
        True, "Use co-occurring patches. Without them, only local cues are left.", advanced=True
    )


class Veil(Settings):
    spare_clear: bool = setting(
        True,
        "Remove less from a picture that shows little sign of haze, and none from a clear one.",
    )


class Clearing(Settings):
    strength: float = setting(1.0, "How much of the haze to remove.", ge=0, le=1.2)
    water_colour: float = setting(
        0.6, "How much of the blue or green cast to remove from underwater pictures.", ge=0, le=1
    )


class DehazeSettings(TaskSettings):
    """Remove haze, fog or the veil of water."""

    task: ClassVar[str] = "dehaze"
    pairs: Pairing = Pairing()
    airlight: Settings = Settings()
    transmission: Veil = Veil()
    result: Clearing = Clearing()


class Optics(Settings):
    recurrence: bool = setting(
        True, "Find the kernel from patch recurrence. Else a typical one is assumed.", advanced=True
    )


class Enlarging(Sharpening):
    factor: Literal[2, 3, 4] = setting(2, "How many times larger each side becomes.")
    recurrence: bool = setting(
        True, "Add the detail that the image's own patches show at a larger scale.", advanced=True
    )


class UpscaleSettings(TaskSettings):
    """Enlarge an image with the detail that recurs in it across scales."""

    task: ClassVar[str] = "upscale"
    kernel: Optics = Optics()
    result: Enlarging = Enlarging()
