#!/bin/sh
# Builds the plug-in and the library, runs the level, and prints its checksum.
set -e
cd "$$(dirname "$$0")"
out=Selftest~/bin
mkdir -p $$out
if dotnet --version >/dev/null 2>&1; then # a runtime alone has the command too
    dotnet build Selftest~/Selftest.csproj --nologo --disable-build-servers -v quiet -c Release -o $$out >&2
    program="dotnet $$out/Selftest.dll"
elif command -v mcs >/dev/null; then
    mcs -unsafe -langversion:7.2 -r:System.Numerics -out:$$out/Selftest.exe Runtime/*.cs Selftest~/Selftest.cs >&2
    program="mono $$out/Selftest.exe"
else
    echo "The self-test needs $advice." >&2
    exit 1
fi
sh build.sh
cp Plugins/*nca.* $$out
exec $$program Resources/NcaLevel.bytes vectors.json
