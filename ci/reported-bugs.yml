# Reproduces the reported bugs with the real products, which needs the internet.
# Copy it to .github/workflows/. It has not been run.
name: reported bugs
on:
  workflow_dispatch:
  schedule:
    - cron: '17 3 * * 1'
permissions:
  contents: read
jobs:
  reproduce:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        bug: [fleet-hook-cis, suc-missing-crd, rke2-webhook-start]
    steps:
      - uses: actions/checkout@v4
      - run: ci/setup
      - run: cargo run --locked -- run "scenarios/bugs/$BUG/reported.yaml" --mirror docker.io --no-skips --out reports/run
        env:
          BUG: ${{ matrix.bug }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.bug }}
          path: reports/run
