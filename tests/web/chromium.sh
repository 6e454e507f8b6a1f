#!/usr/bin/env bash
# Unpacks Debian's headless Chromium, and the libraries that it needs and the machine lacks, into the current folder.
# It needs no root, and changes nothing elsewhere. Run ./chromium afterwards.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
    echo "Put chromium on the PATH, name its program in CHROMIUM, or leave these tests out with --skip http::web" >&2
    exit 1
fi

mkdir -p apt/lists/partial apt/cache/archives/partial
apt=(apt-get -qq -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache" -o Debug::NoLocking=true)
"${apt[@]}" update
"${apt[@]}" install --download-only --reinstall --no-install-recommends chromium-headless-shell chromium-common
for package in apt/cache/archives/*.deb; do
    dpkg-deb --extract "$package" root
done
rm -r apt

cat >chromium <<'SCRIPT'
#!/bin/sh
root=$(dirname "$0")/root
triplet=$(uname -m)-linux-gnu
libraries="$root/usr/lib/$triplet"
export LD_LIBRARY_PATH="$libraries:$libraries/pulseaudio:$root/lib/$triplet:$root/usr/lib/chromium"
exec "$root/usr/lib/chromium/chromium-headless-shell" "$@"
SCRIPT
chmod +x chromium
./chromium --version
