site_name: napari-composition
site_description: Count, measure and segment what recurs in your own images. No training.
use_directory_urls: false # so that the built site also opens from a folder
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false # the default fonts come from Google
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_", "!^(write|write_one|tables|inputs|layer_files|settings|recompute)$"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Images:
      - find-objects.md
      - cosegment.md
      - segment-at-a-point.md
      - detect.md
      - irregularities.md
      - cluster.md
      - similarity.md
  - Videos:
      - video.md
      - actions.md
      - describe-video.md
      - cluster-videos.md
      - compare-videos.md
      - detect-action.md
      - irregular-behaviour.md
  - Restoration:
      - denoise.md
      - dehaze.md
      - deblur.md
      - upscale.md
  - Guides:
      - viewer.md
      - review.md
      - exports.md
      - command-line.md
      - input.md
      - scale.md
      - how-it-works.md
  - Reference:
      - api.md
      - saved-runs.md
      - benchmarks.md
      - architecture.md
