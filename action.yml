name: gitverify
description: Prove which C functions a change left as they were, and show an input for those that differ.
branding:
  icon: check-circle
  color: green

inputs:
  budget:
    description: The most seconds that one change may take. It also sets the effort that is spent on it.
    default: "60"
  strict:
    description: Also fail when a claim of equivalence or a property is left unproved.
    default: "false"
  expect:
    description: With `equivalent`, fail if any behaviour changed, whatever the messages say.
    default: ""
  each-commit:
    description: Verify a pull request or a merge group commit by commit, not as one change.
    default: "false"
  range:
    description: What to verify in place of the event's commits, as REV, A..B or A...B.
    default: ""
  cc:
    description: The C compiler, with any flags.
    default: ""
  push-notes:
    description: Push the verdicts to refs/notes/verify. Needs write access to contents.
    default: "false"
  upload-sarif:
    description: Send the findings to code scanning. Needs write access to security-events.
    default: "false"

outputs:
  gate:
    description: One of passed, failed, undecided and error.
    value: ${{ steps.verify.outputs.gate }}
  sarif-file:
    description: The path of the SARIF report.
    value: ${{ steps.verify.outputs.sarif-file }}
  json-file:
    description: The path of the JSON report.
    value: ${{ steps.verify.outputs.json-file }}

runs:
  using: composite
  steps:
    - id: look
      name: Look for a checkout
      shell: bash
      run: test -e .git || echo missing=true >> "$GITHUB_OUTPUT"

    - if: steps.look.outputs.missing
      uses: actions/checkout@v5

    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: |
          .git/gitverify/cache
          ${{ runner.temp }}/gitverify-pip
        key: gitverify-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ github.sha }}
        restore-keys: gitverify-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-

    - name: Install gitverify
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PIP_CACHE_DIR: ${{ runner.temp }}/gitverify-pip
      # -I keeps the checkout's own files off Python's path.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/gitverify"
        "$RUNNER_TEMP/gitverify/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - id: verify
      name: Verify
      shell: bash
      env:
        GITVERIFY_BUDGET: ${{ inputs.budget }}
        GITVERIFY_STRICT: ${{ inputs.strict }}
        GITVERIFY_EXPECT: ${{ inputs.expect }}
        GITVERIFY_EACH_COMMIT: ${{ inputs.each-commit }}
        GITVERIFY_RANGE: ${{ inputs.range }}
        GITVERIFY_CC: ${{ inputs.cc }}
        GITVERIFY_PUSH_NOTES: ${{ inputs.push-notes }}
      run: |
        "$RUNNER_TEMP/gitverify/bin/git-verify" action

    # A finding fails the step above, and these two matter most then.
    - if: ${{ !cancelled() && steps.verify.outputs.gate && steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: |
          .git/gitverify/cache
          ${{ runner.temp }}/gitverify-pip
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - if: ${{ !cancelled() && steps.verify.outputs.sarif-file && inputs.upload-sarif == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.verify.outputs.sarif-file }}
        category: gitverify
