"""Images that are too large to work on whole: learnt from by an excerpt, and searched in tiles."""
