name: agent
"on": workflow_dispatch
permissions:
  contents: read
jobs:
  agent:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      # The policy comes from another repository than the one that the agent works on.
      - uses: actions/checkout@v4
        with: {repository: your-org/agent-policy, path: config/realm, persist-credentials: false}
      - uses: actions/checkout@v4
        with: {path: project, persist-credentials: false}
      - uses: actions/checkout@v4
        with: {repository: your-org/realm, path: realm, persist-credentials: false}
      - name: Install
        run: |
          cargo install --locked --path realm/surfaces/cli
          npm install --global @anthropic-ai/claude-code
          echo "XDG_CONFIG_HOME=$PWD/config" >> "$GITHUB_ENV"
          echo "XDG_STATE_HOME=$PWD/state" >> "$GITHUB_ENV"
      - name: Run the agent
        working-directory: project
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          realm doctor
          realm allow net npm
          realm run -- claude --print --dangerously-skip-permissions "Make the tests pass."
      - name: Keep the audit log
        if: always()
        uses: actions/upload-artifact@v4
        with: {name: audit, path: state/realm/workspaces/*/audit*.jsonl}
