name: napari-composition
display_name: Composition
