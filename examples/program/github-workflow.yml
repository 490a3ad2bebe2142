# For .github/workflows of a project that calls fenceline_add_test. It needs no GPU.
name: Races
on: [push, pull_request]
jobs:
  races:
    runs-on: ubuntu-latest
    container: nvidia/cuda:13.0.0-devel-ubuntu24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install CMake and fenceline
        env:
          # A repository variable: where you keep the .deb that `cpack` made.
          PACKAGE: ${{ vars.FENCELINE_DEB_URL }}
        run: |
          apt-get update && apt-get install -y cmake curl
          curl -fL "$PACKAGE" -o /tmp/fenceline.deb && apt-get install -y /tmp/fenceline.deb
      - run: cmake -B build && cmake --build build --parallel
      - run: ctest --test-dir build -R '^fenceline\.' --no-tests=error --output-on-failure --output-junit races.xml
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: races
          path: build/races.xml
