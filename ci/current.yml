# Tries current k3s, RKE2 and Rancher and the reported bugs with the real products, which needs the internet.
# Its summary is a table for docs/coverage.md. Copy it to .github/workflows/. It passes actionlint, and has not been run.
name: current releases
on:
  workflow_dispatch:
  schedule:
    - cron: '17 3 * * 1'
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: ci/release
      - uses: actions/upload-artifact@v4
        with:
          name: hopcheck
          path: dist

  try:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        scenario:
          - k3s/in-place
          - k3s/suc
          - k3s/replace
          - k3s/rollback
          - k3s/cis
          - k3s/split-roles
          - k3s/datastore
          - k3s/docker-suite
          - rke2/in-place
          - rke2/suc
          - rke2/replace
          - rke2/rollback
          - rke2/join
          - rancher/upgrade
          - bugs/fleet-hook-cis/reported
          - bugs/suc-missing-crd/reported
          - bugs/rke2-webhook-start/reported
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: hopcheck
          path: dist
      - uses: ./
        with:
          from: dist
          args: scenarios/${{ matrix.scenario }}.yaml --mirror docker.io --no-skips --deadline 40m
          out: run
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: run-${{ strategy.job-index }}
          path: run

  summary:
    needs: [build, try]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: run-*
          path: runs
      - run: ci/coverage-table runs/*/run.json >>"$GITHUB_STEP_SUMMARY"
