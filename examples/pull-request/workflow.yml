# Copy this to .github/workflows/, in a repository that has amlherd in its package.json. docs/guides/ci.md explains it.
name: Evaluate
on: pull_request

permissions:
  contents: read
  id-token: write

jobs:
  evaluate:
    # A fork's pull request gets no federated token.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    env:
      AZURE_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
      AZURE_CLIENT_ID: ${{ vars.AZURE_CLIENT_ID }}
      AMLHERD_SUBSCRIPTION_ID: ${{ vars.AMLHERD_SUBSCRIPTION_ID }}
      AMLHERD_RESOURCE_GROUP: ${{ vars.AMLHERD_RESOURCE_GROUP }}
      AMLHERD_WORKSPACE: ${{ vars.AMLHERD_WORKSPACE }}
      AMLHERD_LEDGER: https://${{ vars.STORAGE_ACCOUNT }}.blob.core.windows.net
      AMLHERD_OWNER: ${{ github.event.pull_request.user.login }}
      GROUP: pr-${{ github.event.number }}
      # The same for every attempt at one run of the workflow, and so is the commit.
      KEY: evaluate-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - name: Evaluate
        # Only a step's own process is told that the job was canceled, hence `exec`.
        run: exec node_modules/.bin/amlherd run batch.yml --set "group=$GROUP" --key "$KEY" --retry --cancel-on-exit
      - name: Summarize
        if: ${{ !cancelled() }}
        run: |
          batch=$(npx amlherd list --key "$KEY" --json | jq -r '.[].id')
          if [ -n "$batch" ]; then npx amlherd results "$batch" --format markdown >> "$GITHUB_STEP_SUMMARY"; fi
