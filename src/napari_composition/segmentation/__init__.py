"""Superpixels, the soup of segments and graph cuts, for every task that gives masks."""
