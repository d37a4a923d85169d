"""Segmentation tasks, and the soup of segments and graph cut that they share."""
