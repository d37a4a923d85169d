"""What the Upscale widget adds."""

from ...viewer.widgets.restoring import RestoringPage
from .task import UPSCALE


class UpscalePage(RestoringPage):
    task = UPSCALE
