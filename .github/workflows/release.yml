# For a tag such as v0.2.0: builds and tests the wheel and the image, and attaches them to a release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    container: debian:12 # the make targets install Debian's packages
    timeout-minutes: 300
    strategy:
      matrix:
        include:
          - name: wheel
            targets: lint test wheel
            files: build/wheel/*.whl
          - name: image
            targets: image image-test
            files: |
              build/image/tetraloc.img.xz
              build/image/tetraloc.img.xz.sha256
              build/image/tetraloc.packages.txt
              build/image/os_list.json
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        run: |
          grep -Fqx "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml ||
            { echo "::error::pyproject.toml does not have the version of $GITHUB_REF_NAME."; exit 1; }
      - run: make ${{ matrix.targets }}
        env:
          IMAGE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      - uses: actions/upload-artifact@v5
        with:
          name: release-${{ matrix.name }}
          path: ${{ matrix.files }}
          if-no-files-found: error
          compression-level: 0
      - name: Keep the emulator's console
        if: failure()
        uses: actions/upload-artifact@v5
        with:
          name: console-${{ matrix.name }}
          path: build/image/proof/console.log
          if-no-files-found: ignore

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: release-*
          merge-multiple: true
          path: release
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          home=$GITHUB_SERVER_URL/$GH_REPO
          gh release create "$GITHUB_REF_NAME" release/* --verify-tag --title "tetraloc ${GITHUB_REF_NAME#v}" --notes \
            "In Raspberry Pi Imager, choose App Options > Content Repository > Use custom URL, and paste \
          $home/releases/latest/download/os_list.json

          [What has changed]($home/blob/$GITHUB_REF_NAME/CHANGELOG.md)"
