site_name: pynn
site_dir: build/site
strict: true
use_directory_urls: false # so that the site opens from disk
hooks: [tools/docs/site_files.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false # a descriptor's parameters are typed as its attributes
              warn_unknown_params: false # those, and the keys of **options, are in no signature
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: README.md
  - Guide:
      - docs/guide/running.md
      - docs/guide/importing.md
      - docs/guide/quantizing.md
      - docs/guide/streaming.md
      - docs/guide/switching.md
  - Reference:
      - Interfaces:
          - docs/reference/python.md
          - docs/reference/command-line.md
          - docs/reference/c-api.md
          - docs/reference/drop-ins.md
      - API:
          - docs/reference/api/pynn.md
          - docs/reference/api/layers.md
          - docs/reference/api/tools.md
          - docs/reference/api/compat.md
      - Formats:
          - docs/reference/onnx.md
          - docs/reference/tflite.md
          - docs/reference/armnn.md
      - Layers:
          - docs/reference/layers.md
          - docs/reference/neural-layers.md
          - docs/reference/elementwise-layers.md
          - docs/reference/data-layers.md
          - docs/reference/transformers.md
          - docs/reference/quantization.md
      - Tools:
          - docs/reference/quantizer.md
          - docs/reference/validation.md
          - docs/reference/benchmarks.md
          - docs/reference/notebooks.md
      - Deploying:
          - docs/reference/platforms.md
          - docs/reference/performance.md
          - docs/reference/memory.md
          - docs/reference/scale-out.md
          - docs/reference/limits.md
  - Internals:
      - docs/internals/architecture.md
      - docs/internals/compiler.md
      - docs/internals/kernels.md
      - docs/internals/elementwise-operators.md
      - docs/internals/arm.md
      - CONTRIBUTING.md

not_in_nav: CREDITS.md
