"""Co-segmentation by composition (Faktor and Irani 2013)."""
