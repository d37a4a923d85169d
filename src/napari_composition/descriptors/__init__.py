"""Dense descriptors: each kind turns an image into a grid of vectors."""
