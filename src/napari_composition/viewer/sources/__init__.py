"""From layers and files to images, and where those lie in the viewer."""
