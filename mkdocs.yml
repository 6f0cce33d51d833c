site_name: metanet
strict: true
exclude_docs: "*.py"
theme:
  name: material
  font: false  # the manual loads nothing from the network
  palette:
    primary: blue grey
    accent: blue
  features: [navigation.sections, navigation.footer, toc.integrate, content.code.copy, search.highlight]
extra:
  generator: false
extra_css: [manual.css]
nav:
  - Start:
      - Install: index.md
      - tutorial-controller.md
      - tutorial.md
  - controllers.md
  - Models from tables:
      - training.md
      - data.md
      - files.md
      - models.md
      - chips.md
      - scikit-learn.md
  - Optimizers:
      - minimize.md
      - Other kinds of problem: kinds.md
      - networks.md
      - problems.md
      - choosing.md
      - algorithms.md
      - hybrids.md
      - plugins.md
      - Other libraries: interop.md
  - Studies:
      - studies.md
      - reproductions.md
  - Reference:
      - performance.md
      - limits.md
      - api.md
      - code.md
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search:
      # Splits at punctuation too, so that "csv" finds "my.csv" and "budget" finds "budget=500".
      separator: '[\s\-,:=\[\]()"/`.]+'
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            docstring_section_style: list
            docstring_options:
              warnings: false
