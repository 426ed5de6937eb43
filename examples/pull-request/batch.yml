# Scores a pull request's spelling corrector on three kinds of typing mistake. It needs only Node:
#   amlherd run examples/pull-request/batch.yml --local --set group=pr-123
#   amlherd results --format markdown
# workflow.yml runs it for each pull request.
name: evaluate
job:
  code: ./src
  command: node evaluate.mjs ${{inputs.mistake}}
  environment:
    image: node:22
matrix:
  mistake: [dropped, doubled, swapped]
metric:
  name: accuracy
  goal: maximize
  regex: 'accuracy=(\S+)'
