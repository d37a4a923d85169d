"""Video segmentation by non-local consensus voting (Faktor and Irani 2014)."""
