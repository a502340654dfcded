# `make docs` gathers the pages and builds this site.
site_name: thresher
docs_dir: build/docs/pages
site_dir: build/site
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # GitHub's anchors

plugins:
  - search: { separator: '[\s\-.,:()]+' }
  - mkdocstrings:
      handlers:
        python:
          paths: [apps/python]
          options:
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            filters: ["!^_"]
            group_by_category: false
            inherited_members: true
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

# These pages show the source files and folders that the manual links to.
not_in_nav: |
  *.*.md
  index.md

nav:
  - Start:
      - Home: README.md
      - Installing: docs/installing.md
      - Switching: docs/switching.md
      - Glossary: docs/glossary.md
      - Performance: docs/performance.md
      - Changelog: CHANGELOG.md
  - Tutorials:
      - Frames: docs/tutorials/frames.md
      - Events: docs/tutorials/events.md
      - Skies: docs/tutorials/skies.md
      - C++: docs/tutorials/cpp.md
  - Manual:
      - Running:
          - docs/commands.md
          - docs/python.md
          - docs/mpi.md
          - docs/formats.md
          - docs/limits.md
      - Frames:
          - docs/clusters.md
          - docs/frame-files.md
          - docs/live.md
          - docs/photons.md
          - docs/calibration.md
          - docs/fits.md
          - docs/frames.md
          - docs/components.md
      - Events:
          - docs/events.md
          - docs/event-files.md
          - docs/analyses.md
          - docs/expressions.md
          - docs/samples.md
      - Skies:
          - docs/sht.md
          - docs/masks.md
          - docs/sky-files.md
          - docs/sht-python.md
      - Programming:
          - docs/building.md
          - docs/jagged.md
          - docs/vector.md
          - docs/sht-library.md
          - docs/profiling.md
          - docs/architecture.md
  - Reference:
      - reference/commands.md
      - Python:
          - reference/python/thresher.md
          - reference/python/clusters.md
          - reference/python/photons.md
          - reference/python/calibration.md
          - reference/python/fit.md
          - reference/python/frames.md
          - reference/python/events.md
          - reference/python/sht.md
          - reference/python/vector.md
      - reference/headers.md
