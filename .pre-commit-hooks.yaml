- id: skillman-check
  name: skillman check
  description: Fails on a degraded fork, an edited upstream copy, or conflict markers in a skill.
  entry: skillman check
  language: python
  pass_filenames: false
  always_run: true # A commit that only deletes a file can degrade a fork too.

- id: skillman-check-pack
  name: skillman check --pack
  description: Fails on a skill that agents would not load, a secret, or conflict markers in a pack.
  entry: skillman check --pack
  language: python
  pass_filenames: false
  always_run: true # A commit that only deletes a file can leave a dead reference.
