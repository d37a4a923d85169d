"""A scripted napari session: co-segment a sample, look at the stages, tune, and save.

Run it as `python examples/scripted_session.py [FOLDER]`. Results are saved if a folder is given.
"""

import sys

import napari

import napari_composition as nc
from napari_composition import samples

images = samples.load("cups")  # or a folder, a list of files, or arrays
result = nc.cosegment(images, progress=True)

viewer = napari.Viewer()
layers = nc.show(result, viewer)
for layer in layers:
    print(f"{layer.metadata['stage']:12} {layer.name}")

# A second result goes into the same layers.
smoother = nc.cosegment(images, settings={"masks": {"smoothness": 3}})
nc.show(smoother, viewer)

for region in smoother.explain(0, (180, 330), most=3):
    print(f"matches {smoother.names[region.partner]} with affinity {region.affinity:.0f}")

if len(sys.argv) > 1:
    smoother.save(sys.argv[1])

if __name__ == "__main__":
    napari.run()
