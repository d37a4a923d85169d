name: napari-composition
display_name: Composition
visibility: public
categories: [Segmentation, Image Processing, Measurement]
contributions:
  commands:
    - id: napari-composition.find_objects
      title: Find objects
      python_name: napari_composition.viewer.widgets:find_objects
    - id: napari-composition.nuclei
      title: Open the nuclei sample
      python_name: napari_composition.viewer.sample_data:nuclei
    - id: napari-composition.tissue
      title: Open the tissue sample
      python_name: napari_composition.viewer.sample_data:tissue
    - id: napari-composition.cosegment
      title: Co-segment
      python_name: napari_composition.viewer.widgets:cosegment
    - id: napari-composition.cups
      title: Open the cups sample
      python_name: napari_composition.viewer.sample_data:cups
    - id: napari-composition.coins
      title: Open the coins sample
      python_name: napari_composition.viewer.sample_data:coins
    - id: napari-composition.cluster
      title: Cluster
      python_name: napari_composition.viewer.widgets:cluster
    - id: napari-composition.similarity
      title: Similarity
      python_name: napari_composition.viewer.widgets:similarity
    - id: napari-composition.assortment
      title: Open the assortment sample
      python_name: napari_composition.viewer.sample_data:assortment
    - id: napari-composition.denoise
      title: Denoise
      python_name: napari_composition.viewer.widgets:denoise
    - id: napari-composition.noise
      title: Open the noise sample
      python_name: napari_composition.viewer.sample_data:noise
    - id: napari-composition.dehaze
      title: Dehaze
      python_name: napari_composition.viewer.widgets:dehaze
    - id: napari-composition.fog
      title: Open the fog sample
      python_name: napari_composition.viewer.sample_data:fog
    - id: napari-composition.deblur
      title: Deblur
      python_name: napari_composition.viewer.widgets:deblur
    - id: napari-composition.shake
      title: Open the shake sample
      python_name: napari_composition.viewer.sample_data:shake
    - id: napari-composition.upscale
      title: Upscale
      python_name: napari_composition.viewer.widgets:upscale
    - id: napari-composition.thumbnail
      title: Open the thumbnail sample
      python_name: napari_composition.viewer.sample_data:thumbnail
    - id: napari-composition.detect
      title: Detect
      python_name: napari_composition.viewer.widgets:detect
    - id: napari-composition.hearts
      title: Open the hearts sample
      python_name: napari_composition.viewer.sample_data:hearts
    - id: napari-composition.segment_video
      title: Segment video
      python_name: napari_composition.viewer.widgets:segment_video
    - id: napari-composition.passers_by
      title: Open the passers-by sample
      python_name: napari_composition.viewer.sample_data:passers_by
    - id: napari-composition.find_irregular
      title: Find irregularities
      python_name: napari_composition.viewer.widgets:find_irregular
    - id: napari-composition.walls
      title: Open the walls sample
      python_name: napari_composition.viewer.sample_data:walls
    - id: napari-composition.segment_at
      title: Segment at a point
      python_name: napari_composition.viewer.widgets:segment_at
    - id: napari-composition.describe_video
      title: Describe video
      python_name: napari_composition.viewer.widgets:describe_video
    - id: napari-composition.exercises
      title: Open the exercises sample
      python_name: napari_composition.viewer.sample_data:exercises
    - id: napari-composition.clips
      title: Open the clips sample
      python_name: napari_composition.viewer.sample_data:clips
    - id: napari-composition.search
      title: Open the search sample
      python_name: napari_composition.viewer.sample_data:search
    - id: napari-composition.crowd
      title: Open the crowd sample
      python_name: napari_composition.viewer.sample_data:crowd
    - id: napari-composition.read
      title: Open a saved run
      python_name: napari_composition.viewer.reader:get_reader
  readers:
    - command: napari-composition.read
      filename_patterns: ["*settings.json"]
  # A widget's display name is its task's title. It also serves the task's video form.
  widgets:
    - command: napari-composition.find_objects
      display_name: Find objects
      tabify: true
    - command: napari-composition.cosegment
      display_name: Co-segment
      tabify: true
    - command: napari-composition.cluster
      display_name: Cluster
      tabify: true
    - command: napari-composition.similarity
      display_name: Similarity
      tabify: true
    - command: napari-composition.detect
      display_name: Detect
      tabify: true
    - command: napari-composition.find_irregular
      display_name: Find irregularities
      tabify: true
    - command: napari-composition.segment_at
      display_name: Segment at a point
      tabify: true
    - command: napari-composition.denoise
      display_name: Denoise
      tabify: true
    - command: napari-composition.dehaze
      display_name: Dehaze
      tabify: true
    - command: napari-composition.deblur
      display_name: Deblur
      tabify: true
    - command: napari-composition.upscale
      display_name: Upscale
      tabify: true
    - command: napari-composition.segment_video
      display_name: Segment video
      tabify: true
    - command: napari-composition.describe_video
      display_name: Describe video
      tabify: true
  menus:
    napari/layers/classify:
      - command: napari-composition.cluster
      - command: napari-composition.similarity
    napari/layers/filter:
      - command: napari-composition.denoise
      - command: napari-composition.dehaze
      - command: napari-composition.deblur
      - command: napari-composition.upscale
    napari/layers/segment:
      - command: napari-composition.find_objects
      - command: napari-composition.cosegment
      - command: napari-composition.segment_video
      - command: napari-composition.find_irregular
      - command: napari-composition.segment_at
    napari/layers/annotate:
      - command: napari-composition.detect
  sample_data:
    - command: napari-composition.nuclei
      key: nuclei
      display_name: Nuclei (simulated fluorescence microscopy, for Find objects)
    - command: napari-composition.tissue
      key: tissue
      display_name: Tissue (bright-field microscopy, for Find objects)
    - command: napari-composition.cups
      key: cups
      display_name: Cups (eight collages that share one object)
    - command: napari-composition.coins
      key: coins
      display_name: Coins (one image of many objects)
    - command: napari-composition.assortment
      key: assortment
      display_name: Assortment (for Cluster and Similarity)
    - command: napari-composition.noise
      key: noise
      display_name: Dim light (for Denoise)
    - command: napari-composition.fog
      key: fog
      display_name: Fog (for Dehaze)
    - command: napari-composition.shake
      key: shake
      display_name: Camera shake (for Deblur)
    - command: napari-composition.thumbnail
      key: thumbnail
      display_name: Thumbnail (for Upscale)
    - command: napari-composition.hearts
      key: hearts
      display_name: Hearts (for Detect)
    - command: napari-composition.passers_by
      key: passers_by
      display_name: Passers-by (for Segment video)
    - command: napari-composition.walls
      key: walls
      display_name: Walls (for Find irregularities)
    - command: napari-composition.exercises
      key: exercises
      display_name: Exercises (for Describe video)
    - command: napari-composition.clips
      key: clips
      display_name: Clips (videos for Cluster and Similarity)
    - command: napari-composition.search
      key: search
      display_name: Search (videos for Detect)
    - command: napari-composition.crowd
      key: crowd
      display_name: Crowd (videos for Find irregularities)
