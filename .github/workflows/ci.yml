name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - name: Commit a regression
        run: |
          git config user.name CI
          git config user.email ci@example.com
          for test in '>' '>='; do
            echo "int share(int x) { return x $test 0 ? 100 / x : 0; }" > share.c
            git add share.c
            git commit --message "Test x $test 0"
          done
      - id: verify
        uses: ./
        with:
          range: HEAD
        continue-on-error: true
      - name: The Action found it
        env:
          GATE: ${{ steps.verify.outputs.gate }}
        run: test "$GATE" = failed
