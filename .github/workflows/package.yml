# Builds the app for macOS and Windows. docs/contributing.md lists the secrets that turn signing on.
name: Package

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  CMAKE_ARGS: -DPYBIND11_FINDPYTHON=ON # so that OpenTimelineIO compiles for the selected Python

jobs:
  macos:
    runs-on: macos-15
    timeout-minutes: 90
    env:
      SIGN: ${{ secrets.MACOS_CERTIFICATE != '' }}
      NOTARISE: ${{ secrets.MACOS_CERTIFICATE != '' && secrets.APPLE_ID != '' }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install
        run: |
          python -m pip install --constraint constraints.txt --build-constraint constraints.txt ".[package]"
          echo "VERSION=$(errant --version | cut -d ' ' -f 2)" >> "$GITHUB_ENV"

      - name: Import the certificate
        if: env.SIGN == 'true'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          keychain="$RUNNER_TEMP/signing.keychain-db" key=$(uuidgen)
          base64 --decode <<< "$CERTIFICATE" > "$RUNNER_TEMP/signing.p12"
          security create-keychain -p "$key" "$keychain"
          security set-keychain-settings -lut 21600 "$keychain"
          security unlock-keychain -p "$key" "$keychain"
          security import "$RUNNER_TEMP/signing.p12" -P "$PASSWORD" -k "$keychain" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$key" "$keychain" > /dev/null
          security list-keychains -d user -s "$keychain"
          rm "$RUNNER_TEMP/signing.p12"
          identity=$(security find-identity -v -p codesigning "$keychain" | awk '/Developer ID/ { print $2; exit }')
          echo "MACOS_SIGNING_IDENTITY=${identity:?The certificate is not a Developer ID}" >> "$GITHUB_ENV"

      - name: Build
        run: |
          pyinstaller --noconfirm pyinstaller.spec
          codesign --verify --deep --strict dist/Errant.app
      - name: Doctor
        working-directory: ${{ runner.temp }}
        env:
          ERRANT_DEVICE: cpu # A runner's Metal device reports as available, but cannot allocate memory.
        run: '"$GITHUB_WORKSPACE/dist/Errant.app/Contents/MacOS/Errant" doctor'

      - name: Make the disk image
        run: |
          mkdir image
          mv dist/Errant.app image
          ln -s /Applications image/Applications
          hdiutil create -volname Errant -srcfolder image -format ULFO "dist/Errant-$VERSION-macOS.dmg"
      - name: Sign it
        if: env.SIGN == 'true'
        run: codesign --timestamp --sign "$MACOS_SIGNING_IDENTITY" dist/*.dmg
      - name: Have it notarised
        if: env.NOTARISE == 'true'
        env:
          ACCOUNT: ${{ secrets.APPLE_ID }}
          TEAM: ${{ secrets.APPLE_TEAM_ID }}
          PASSWORD: ${{ secrets.APPLE_APP_PASSWORD }}
        run: |
          xcrun notarytool submit dist/*.dmg --wait --apple-id "$ACCOUNT" --team-id "$TEAM" --password "$PASSWORD"
          xcrun stapler staple dist/*.dmg
      - uses: actions/upload-artifact@v7
        with:
          name: macOS
          path: dist/*.dmg
          if-no-files-found: error

  windows:
    runs-on: windows-2022
    timeout-minutes: 90
    env:
      SIGN: ${{ secrets.AZURE_CLIENT_SECRET != '' }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install
        run: |
          python -m pip install --constraint constraints.txt --build-constraint constraints.txt ".[package]"
          echo "VERSION=$(errant --version | tr -d '\r' | cut -d ' ' -f 2)" >> "$GITHUB_ENV"

      - name: Build
        run: pyinstaller --noconfirm pyinstaller.spec
      - name: List the unsigned executables and libraries
        if: env.SIGN == 'true'
        shell: pwsh
        run: .ci/bundling/list_unsigned.ps1 dist/Errant dist/unsigned.txt
      - name: Sign them
        if: env.SIGN == 'true'
        uses: azure/artifact-signing-action@v2
        with:
          azure-tenant-id: ${{ secrets.AZURE_TENANT_ID }}
          azure-client-id: ${{ secrets.AZURE_CLIENT_ID }}
          azure-client-secret: ${{ secrets.AZURE_CLIENT_SECRET }}
          endpoint: ${{ secrets.AZURE_SIGNING_ENDPOINT }}
          signing-account-name: ${{ secrets.AZURE_SIGNING_ACCOUNT }}
          certificate-profile-name: ${{ secrets.AZURE_CERTIFICATE_PROFILE }}
          files-catalog: ${{ github.workspace }}\dist\unsigned.txt
          timeout: 1800
      - name: Verify that every binary is signed
        if: env.SIGN == 'true'
        shell: pwsh
        run: |
          .ci/bundling/list_unsigned.ps1 dist/Errant dist/remaining.txt
          if ($unsigned = Get-Content dist/remaining.txt) { throw "Unsigned: $unsigned" }
      - name: Make the installer
        shell: pwsh
        run: iscc /Qp "/DVersion=$env:VERSION" .ci/bundling/errant.iss
      - name: Sign the installer
        if: env.SIGN == 'true'
        uses: azure/artifact-signing-action@v2
        with:
          azure-tenant-id: ${{ secrets.AZURE_TENANT_ID }}
          azure-client-id: ${{ secrets.AZURE_CLIENT_ID }}
          azure-client-secret: ${{ secrets.AZURE_CLIENT_SECRET }}
          endpoint: ${{ secrets.AZURE_SIGNING_ENDPOINT }}
          signing-account-name: ${{ secrets.AZURE_SIGNING_ACCOUNT }}
          certificate-profile-name: ${{ secrets.AZURE_CERTIFICATE_PROFILE }}
          files: ${{ github.workspace }}\dist\Errant-${{ env.VERSION }}-Windows.exe
          timeout: 1800

      - name: Install it, and run the doctor
        shell: pwsh
        working-directory: ${{ runner.temp }}
        run: |
          $app = "$env:RUNNER_TEMP\Errant"
          $installer = "$env:GITHUB_WORKSPACE\dist\Errant-$env:VERSION-Windows.exe"
          Start-Process $installer -Wait -ArgumentList '/VERYSILENT', '/CURRENTUSER', "/DIR=$app"
          # A runner has no GPU, so Qt and vispy both use Qt's software OpenGL.
          $qt = python -c "import PySide6; print(PySide6.__path__[0])"
          Copy-Item "$qt\opengl32sw.dll" "$app\opengl32.dll"
          $env:QT_OPENGL, $env:QT_OPENGL_DLL = 'software', "$app\opengl32.dll"
          & "$app\errant.com" doctor
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          # Test the GUI executable too.
          exit (Start-Process "$app\Errant.exe" doctor -Wait -PassThru).ExitCode
      - uses: actions/upload-artifact@v7
        with:
          name: Windows
          path: dist/Errant-*.exe
          if-no-files-found: error
