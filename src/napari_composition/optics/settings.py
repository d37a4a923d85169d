"""The settings that the restoration tasks share."""

from ..pipeline.settings import Settings, setting


class Saving(Settings):
    jpeg: bool = setting(False, "Also save each result as a JPEG, in the folder jpeg.")
    quality: int = setting(92, "The JPEG's quality. Higher gives larger files.", ge=1, le=100)


SAVING_SHORTCUTS = {"jpeg": "saving.jpeg", "quality": "saving.quality"}


class Sharpening(Settings):
    strength: float = setting(
        1.0, "Higher gives more detail, lower gives less noise and ringing.", ge=0.1, le=5
    )
