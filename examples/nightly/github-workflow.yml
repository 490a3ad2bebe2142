# For .github/workflows, with a self-hosted runner that has a GPU and fenceline.
name: Memory-ordering sweep
on:
  schedule:
    - cron: "0 23 * * *"
  workflow_dispatch:
jobs:
  sweep:
    runs-on: [self-hosted, gpu]
    timeout-minutes: 420
    env:
      # Outside the workspace, so that each night learns from those before it.
      STORE: /var/lib/fenceline/nightly.db
    steps:
      - uses: actions/checkout@v4
      - run: fenceline sweep --config nightly.conf --db "$STORE"
      - name: Compare with earlier nights
        if: always()
        run: |
          if [ "$(fenceline report "$STORE" | grep -c '^sweep')" -gt 1 ]; then
            fenceline diff "$STORE@previous" "$STORE@latest"
          fi
      - if: always()
        run: |
          fenceline report "$STORE" -o nightly.html
          fenceline report "$STORE@latest" -o nightly.xml
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            nightly.html
            nightly.xml
