"""One folder for each task, with its forms for images and for videos."""
