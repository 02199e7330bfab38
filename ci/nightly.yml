# Runs scenarios/nightly.yaml in shards, merges them into one report, and shows the trend of the last 30 nights.
# Copy it to .github/workflows/. It passes actionlint, and has not been run on GitHub.
name: nightly
on:
  workflow_dispatch:
  schedule:
    - cron: '23 1 * * *'
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ hashFiles('Cargo.lock') }}
          restore-keys: cargo-
      - run: cargo build --locked --release
      - uses: actions/upload-artifact@v4
        with:
          name: kit
          path: target/release/hopcheck

  shard:
    needs: build
    runs-on: ubuntu-24.04
    # At worst a shard takes 3 cells x 2 tries x 45 minutes = 270 minutes. With more cells, add shards.
    # --times is not given, since it may deal more cells than that to one shard.
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
    env:
      HOPCHECK_SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: kit
          path: kit
      - uses: actions/cache@v4
        with:
          path: ~/.cache/hopcheck
          key: releases-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: releases-${{ matrix.shard }}-
      - run: ci/setup
      # Hosted runners are too small for the VMs. On runners of your own, drop --only.
      - run: |
          chmod +x kit/hopcheck
          kit/hopcheck run scenarios/nightly.yaml --only selinux=off --mirror docker.io --retries 1 --deadline 45m --out run
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: run
          overwrite: true

  report:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      actions: read
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: kit
          path: kit
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge the shards
        run: chmod +x kit/hopcheck && kit/hopcheck merge shards --out nightly
      # Each night hands the run.json files on in an artifact. The shards' downloads would crowd a cache out.
      - name: Fetch the earlier nights
        id: earlier
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        # A fork's pull request can leave an artifact of the same name and branch, so the repository is compared too.
        run: |
          run=$(gh api "repos/$GH_REPO/actions/artifacts?name=nights&per_page=100" --jq '
            .artifacts
            | map(select(.expired | not) | .workflow_run)
            | map(select(.head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME) | .id)
            | max // empty')
          [ -z "$run" ] || gh run download "$run" --name nights --dir nights
      - name: Show tonight and the trend
        if: ${{ !cancelled() && hashFiles('nightly/run.json') != '' }}
        run: |
          cat nightly/summary.md >>"$GITHUB_STEP_SUMMARY"
          # The folders are named by the ids of the workflow's runs, which rise. A job that is run again replaces its own.
          rm -rf "nights/$GITHUB_RUN_ID" && mkdir -p nights
          mapfile -t earlier < <(find nights -mindepth 1 -maxdepth 1 | sort --version-sort --reverse)
          rm -rf "${earlier[@]:29}"
          if [ "${#earlier[@]}" -gt 0 ]; then
            { printf '\n## Since last night\n\n'; kit/hopcheck compare "${earlier[0]}" nightly | sed 's/^/    /'; } >>"$GITHUB_STEP_SUMMARY"
          fi
          kit/hopcheck trend "${earlier[@]:0:29}" nightly --out nightly || status=$?
          mkdir "nights/$GITHUB_RUN_ID" && cp nightly/run.json "nights/$GITHUB_RUN_ID/"
          { echo; cat nightly/trend.md; } >>"$GITHUB_STEP_SUMMARY"
          exit "${status:-0}"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: nightly
          path: nightly
          overwrite: true
      # If the earlier nights could not be fetched, tonight alone must not take their place.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.earlier.outcome == 'success' }}
        with:
          name: nights
          path: nights
          overwrite: true
