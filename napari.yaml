name: napari-composition
display_name: Composition
visibility: public
categories: [Segmentation, Image Processing, Measurement]
contributions:
  commands:
    - id: napari-composition.cosegment
      title: Co-segment
      python_name: napari_composition.viewer.cosegment.widget:CosegmentWidget
    - id: napari-composition.cups
      title: Open the cups sample
      python_name: napari_composition.viewer.sample_data:cups
    - id: napari-composition.coins
      title: Open the coins sample
      python_name: napari_composition.viewer.sample_data:coins
    - id: napari-composition.motorcycle
      title: Open the motorcycle sample
      python_name: napari_composition.viewer.sample_data:motorcycle
  # A widget's display name is its task's title.
  widgets:
    - command: napari-composition.cosegment
      display_name: Co-segment
  menus:
    napari/layers/segment:
      - command: napari-composition.cosegment
  sample_data:
    - command: napari-composition.cups
      key: cups
      display_name: Cups (eight collages that share one object)
    - command: napari-composition.coins
      key: coins
      display_name: Coins (one image of many objects)
    - command: napari-composition.motorcycle
      key: motorcycle
      display_name: Motorcycle (two views)
