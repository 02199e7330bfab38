name: hopcheck
description: Installs hopcheck, readies a Linux runner for its clusters, and runs scenarios.
inputs:
  args:
    description: The arguments of `hopcheck run`, split at spaces and line ends. Without them, hopcheck is only installed.
    default: ''
  out:
    description: The run's folder.
    default: hopcheck-run
  version:
    description: The release's tag, or `latest`. By default it is the tag that this action is used at.
    default: ''
  from:
    description: The address or the folder of a release's files, in place of a release of this action's repository.
    default: ''
runs:
  using: composite
  steps:
    - name: Install hopcheck
      shell: bash
      env:
        FROM: ${{ inputs.from }}
        VERSION: ${{ inputs.version || github.action_ref }}
        REPOSITORY: ${{ github.action_repository || github.repository }}
      run: |
        releases=$GITHUB_SERVER_URL/$REPOSITORY/releases
        if [ -z "$FROM" ]; then
          case $VERSION in
            latest) FROM=$releases/latest/download ;;
            v[0-9]*.*) FROM=$releases/download/$VERSION ;;
            *) echo "::error::This action is not used at a release's tag, so give it a version."; exit 1 ;;
          esac
        fi
        sh "$GITHUB_ACTION_PATH/install.sh" --from "$FROM" --into "$RUNNER_TEMP/hopcheck"
        echo "$RUNNER_TEMP/hopcheck" >>"$GITHUB_PATH"
    - name: Ready the runner
      if: runner.os == 'Linux'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/setup"'
    - name: Run scenarios
      if: inputs.args != ''
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
        OUT: ${{ inputs.out }}
      run: |
        read -r -d '' -a arguments <<<"$ARGS" || true
        status=0
        hopcheck run "${arguments[@]}" --out "$OUT" || status=$?
        # Exit code 2 means that nothing ran, and a summary there would be an earlier run's.
        if [ "$status" != 2 ] && [ -e "$OUT/summary.md" ]; then cat "$OUT/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
