"""Recognition by composition: similarity, clustering, detection and irregularities."""
