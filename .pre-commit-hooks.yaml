# `verbose` shows the warnings of a hook that passes. `always_run` covers a change that only
# deletes files, or edits an included file that is not named like C.

- id: gitverify
  name: git verify
  description: Stop regressions in the staged change, in a push, or between --from-ref and --to-ref.
  entry: git-verify hook run framework
  language: python
  stages: [pre-commit, pre-push, manual]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: gitverify-message
  name: git verify, with the message
  description: Verify the staged change under what its message claims and accepts.
  entry: git-verify hook run commit-msg
  language: python
  stages: [commit-msg]
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: gitverify-note
  name: git verify, storing the note
  description: Store the verdicts of gitverify or gitverify-message on the new commit.
  entry: git-verify hook run post-commit
  language: python
  stages: [post-commit]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
