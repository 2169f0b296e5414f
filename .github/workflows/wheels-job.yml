# One job of wheels-relay.yml: builds until all is done or the time is up, and keeps what it has.
name: Wheels (job)

on:
  workflow_call:
    inputs:
      entry: { type: string, required: true }
      jetwright: { type: string, required: true }
      runner: { type: string, required: true }
      minutes: { type: number, required: true }
      last: { type: boolean, default: false }
    outputs:
      finished:
        value: ${{ jobs.build.outputs.finished }}

jobs:
  build:
    runs-on: ${{ inputs.runner }}
    outputs:
      finished: ${{ steps.build.outputs.finished }}
    env:
      NAME: ${{ fromJSON(inputs.entry).name }}
      ENTRY: ${{ inputs.entry }}
      JETWRIGHT: ${{ inputs.jetwright }}
      MINUTES: ${{ inputs.minutes }}
    steps:
      - name: Free disk space
        if: runner.environment == 'github-hosted'
        run: sudo rm -rf /usr/share/{dotnet,swift} /usr/local/{lib/android,.ghcup} /opt/hostedtoolcache/CodeQL
      - name: Run arm64 programs
        if: runner.arch == 'X64'
        run: sudo apt-get update && sudo apt-get install -y qemu-user-static
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx install "$JETWRIGHT"
      - uses: actions/download-artifact@v7
        with:
          pattern: dist-${{ env.NAME }}
          path: ${{ runner.temp }}/dist
          merge-multiple: true
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/ccache
          key: ccache-${{ env.NAME }}-${{ runner.arch }}-
          restore-keys: ccache-${{ env.NAME }}-${{ runner.arch }}-
      - id: build
        run: >-
          jetwright ci.build --entry "$ENTRY" --minutes "$MINUTES" --cache "$RUNNER_TEMP/ccache"
          --out "$RUNNER_TEMP/dist" >> "$GITHUB_OUTPUT"
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && steps.build.outcome != 'skipped' }}
        with:
          path: ${{ runner.temp }}/ccache
          key: ccache-${{ env.NAME }}-${{ runner.arch }}-${{ job.check_run_id }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: dist-${{ env.NAME }}
          path: ${{ runner.temp }}/dist
          overwrite: true
          compression-level: 0
          if-no-files-found: ignore
      - if: inputs.last && steps.build.outputs.finished == 'false'
        run: echo "::error::The build needs more time. Re-run the failed jobs; they go on from the cache." && false
