"""What the Describe video widget adds."""

from ...viewer.widgets.page import TaskPage
from .task import DESCRIBE_VIDEO


class DescribeVideoPage(TaskPage):
    task = DESCRIBE_VIDEO
    opened = ("descriptors",)
    advice = "Like colours mean like descriptors. Play the video to see them change."
