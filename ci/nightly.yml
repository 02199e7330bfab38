# Runs scenarios/nightly.yaml in shards, and merges them into one report. Copy it to .github/workflows/.
# It passes actionlint, and has not been run.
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
      # Handed on with the program, so that every shard is balanced by the same times.
      - uses: actions/cache/restore@v4
        with:
          path: last-night
          key: last-night-${{ github.run_id }}
          restore-keys: last-night-
      - run: mkdir -p kit last-night && cp -r target/release/hopcheck last-night kit/
      - uses: actions/upload-artifact@v4
        with:
          name: kit
          path: kit

  shard:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6]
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
          [ ! -e kit/last-night/run.json ] || export HOPCHECK_TIMES=kit/last-night
          kit/hopcheck run scenarios/nightly.yaml --only selinux=off --mirror docker.io --retries 1 --deadline 45m --out run
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: run

  report:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: kit
          path: kit
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: chmod +x kit/hopcheck && kit/hopcheck merge shards --out nightly
      - if: always()
        run: |
          cat nightly/summary.md >>"$GITHUB_STEP_SUMMARY"
          if [ -e kit/last-night/run.json ]; then
            { echo '## Since last night'; echo; kit/hopcheck compare kit/last-night nightly | sed 's/^/    /'; } >>"$GITHUB_STEP_SUMMARY"
          fi
          mkdir last-night && cp nightly/run.json last-night/
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: nightly
          path: nightly
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: last-night
          key: last-night-${{ github.run_id }}
