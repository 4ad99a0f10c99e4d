- id: preroll
  name: preroll
  description: Check that changed Rollouts will be accepted, with the last commit as the cluster's state.
  language: golang
  entry: preroll check --offline --base HEAD --tracked
  # A change is judged whole, and pre-commit's file filters never see a deletion.
  pass_filenames: false
  always_run: true

- id: preroll-system
  name: preroll
  description: The same check, with the preroll that is on PATH.
  language: system
  entry: preroll check --offline --base HEAD --tracked
  pass_filenames: false
  always_run: true
