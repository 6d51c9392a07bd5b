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
    description: >-
      More options for `check`, such as `--strict`, on one line or several. Put a value that holds
      spaces in quotes.
    default: ""
  engine:
    description: >-
      The path of a Godot program that `check` runs the project's scenes in. That runs the code of
      the pull request, so give the job no secrets and no self-hosted runner.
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
    # On a self-hosted runner, it finds libpython only by LD_LIBRARY_PATH. Each step sets that for
    # itself, so that the job's later steps keep their own Python.
    - name: Install inference-events
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ contains(inputs.options, '--run') && '[run]' || '' }}
      run: |
        export LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        "$PYTHON" -I -m venv --without-pip "$RUNNER_TEMP/inference-events"
        "$PYTHON" -I -m pip --python "$RUNNER_TEMP/inference-events" \
          install --quiet "$GITHUB_ACTION_PATH$EXTRAS"

    - id: check
      name: Check the agents
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        FOLDER: ${{ inputs.path }}
        ENGINE: ${{ inputs.engine }}
        OPTIONS: ${{ inputs.options }}
        REF: >-
          ${{ inputs.against || github.event.merge_group.base_sha
          || (github.base_ref && format('origin/{0}', github.base_ref)) || '' }}
      run: |
        export LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        program=$RUNNER_TEMP/inference-events/bin/inference-events
        [[ $RUNNER_OS != Windows ]] || program=$RUNNER_TEMP/inference-events/Scripts/inference-events
        words=$RUNNER_TEMP/inference-events-options
        "$PYTHON" -I - "$words" <<'END'
        import os, pathlib, shlex, sys
        words = shlex.shlex(os.environ["OPTIONS"], posix=True)
        words.whitespace_split, words.commenters, words.escape = True, "", ""  # As in C:\Games\#1.
        try:
            pathlib.Path(sys.argv[1]).write_bytes("".join(f"{word}\0" for word in words).encode())
        except ValueError:
            sys.exit("::error::The input options has a quote that is not closed.")
        END
        options=()
        while IFS= read -r -d '' word; do options+=("$word"); done <"$words"
        if [[ -n $ENGINE ]]; then
          if [[ $GITHUB_EVENT_NAME == pull_request_target ]]; then
            echo "::error::engine would run a fork's code with your secrets. Use pull_request."
            exit 1
          fi
          options+=("--engine=$ENGINE")
        fi
        if [[ -n $REF ]]; then
          options+=("--against=$REF")
          # If this fails, check says which file it lacks.
          (
            if [[ -d $FOLDER ]]; then cd -- "$FOLDER"; else cd -- "$(dirname -- "$FOLDER")"; fi &&
              [[ -d $(git rev-parse --git-common-dir)/lfs ]] &&
              base=$(git merge-base -- "$REF" HEAD) && git lfs fetch origin "$base"
          ) || true
        fi
        comment=$RUNNER_TEMP/inference-events-$RANDOM$RANDOM.md
        status=0
        "$program" check --format github --comment "$comment" "${options[@]}" -- "$FOLDER" || status=$?
        if [[ -f $comment ]]; then
          cat "$comment" >>"$GITHUB_STEP_SUMMARY"
          echo "comment=$comment" >>"$GITHUB_OUTPUT"
        fi
        exit "$status"
