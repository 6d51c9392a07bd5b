- id: inference-events
  name: inference-events
  description: Stop the commit that breaks a trained game agent.
  entry: inference-events check --staged
  language: python
  pass_filenames: false
  always_run: true # A commit that only deletes a model has no files to match.
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
