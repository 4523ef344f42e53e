# `pre-commit install` makes git run this before each commit. It calls make, so it cannot differ from CI.
repos:
  - repo: local
    hooks:
      - id: lint
        name: make lint
        entry: make lint
        language: system
        pass_filenames: false
        always_run: true
