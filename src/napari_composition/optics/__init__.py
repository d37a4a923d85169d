"""Blind optics: the degradation whose removal makes the image's patches recur best."""
