- id: skillman-check
  name: skillman check
  description: Fails on a degraded fork, an edited upstream copy, or conflict markers in a skill.
  entry: skillman check
  language: python
  pass_filenames: false
  always_run: true # A commit that only deletes a file can degrade a fork too.
