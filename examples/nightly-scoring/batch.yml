# Scores last night's reviews, two files to a job, then merges the scores into one report. It needs only Node:
#   amlherd run examples/nightly-scoring/batch.yml --local
# Published as a template, it gets each night's rows from a queue message: see docs/guides/nightly-scoring.md.
name: nightly-scoring
job:
  code: ./src
  command: node score.mjs ${{inputs.chunk}} ${{inputs.reviews}} ${{outputs.scores}}
  environment: { image: "node:22" }
  inputs:
    reviews: { type: uri_folder, path: ./reviews }
  outputs:
    scores:
      type: uri_folder
      path: azureml://datastores/workspaceblobstore/paths/scores/${{name}}/
rows: [kettle.txt, lamp.txt, radio.txt, toaster.txt, umbrella.txt]
allow_empty: true
chunk: 2
then:
  code: ./src
  command: node merge.mjs ${{inputs.manifest}} ${{inputs.store}} ${{outputs.report}}
  environment: { image: "node:22" }
  inputs:
    store: { type: uri_folder, path: "azureml://datastores/workspaceblobstore/paths/", mode: ro_mount }
  outputs:
    report: { type: uri_folder }
