name: inference-events
description: Stop the pull request that breaks a trained game agent.

inputs:
  path:
    description: The project, or a folder of projects.
    default: .
  against:
    description: The git ref to compare with. By default it is the pull request's target.
    default: ""
  options:
    description: More options for `check`, such as `--strict`.
    default: ""

outputs:
  comment:
    description: The path of a Markdown file with the result.
    value: ${{ steps.check.outputs.comment }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    # Without -I, Python would import from the checkout, which a pull request controls.
    - name: Install inference-events
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ contains(inputs.options, '--run') && '[run]' || '' }}
      run: |
        "$PYTHON" -I -m venv --without-pip "$RUNNER_TEMP/inference-events"
        "$PYTHON" -I -m pip --python "$RUNNER_TEMP/inference-events" \
          install --quiet "$GITHUB_ACTION_PATH$EXTRAS"

    - id: check
      name: Check the agents
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        OPTIONS: ${{ inputs.options }}
        REF: >-
          ${{ inputs.against || github.event.merge_group.base_sha
          || (github.base_ref && format('origin/{0}', github.base_ref)) || '' }}
      run: |
        program=$RUNNER_TEMP/inference-events/bin/inference-events
        [[ $RUNNER_OS != Windows ]] || program=$RUNNER_TEMP/inference-events/Scripts/inference-events
        read -ra options <<<"$OPTIONS"
        if [[ -n $REF ]]; then
          options+=("--against=$REF")
          # If this fails, check says which file it lacks.
          if [[ -d .git/lfs ]] && base=$(git merge-base -- "$REF" HEAD); then
            git lfs fetch origin "$base" || true
          fi
        fi
        comment=$RUNNER_TEMP/inference-events-$RANDOM$RANDOM.md
        status=0
        "$program" check --format github --comment "$comment" "${options[@]}" -- "$FOLDER" || status=$?
        if [[ -f $comment ]]; then
          cat "$comment" >>"$GITHUB_STEP_SUMMARY"
          echo "comment=$comment" >>"$GITHUB_OUTPUT"
        fi
        exit "$status"
