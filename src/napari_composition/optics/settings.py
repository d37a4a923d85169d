"""The settings that deblurring and upscaling share."""

from ..pipeline.settings import Settings, setting


class Sharpening(Settings):
    strength: float = setting(
        1.0, "Higher gives more detail, lower gives less noise and ringing.", ge=0.1, le=5
    )
