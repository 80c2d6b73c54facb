#!/bin/sh
# fetch_root.sh FOLDER PACKAGE...
# Unpacks Debian's arm64 packages, and all that they need, into FOLDER/root. apt keeps its state in
# FOLDER/apt, so this needs no privileges and leaves the system as it is.
set -eu
mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial"
cd "$1"
shift
: >apt/status

arm_apt() {
    apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 \
        -oAPT::Sandbox::User="$(id -un)" -oDir::State::Lists="$PWD/apt/lists" \
        -oDir::State::status="$PWD/apt/status" -oDir::Cache="$PWD/apt" -oDebug::NoLocking=1 "$@"
}

arm_apt update
arm_apt install --download-only --no-install-recommends "$@"
for package in apt/archives/*.deb; do
    dpkg -x "$package" root
done
