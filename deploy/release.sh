#!/usr/bin/env bash
# Builds release archives, and their checksums in SHA256SUMS.
#
#   deploy/release.sh [-v VERSION] [-o FOLDER] [OS/ARCH...]
#
# An archive is the files that git tracks, with the program beside them: the
# modules that "rove init" writes are built against that source.
# BUILD_FLAGS replaces -trimpath among the flags of "go build".
set -euo pipefail

fail() {
  echo "release.sh: $*" >&2
  exit 1
}

root=$(cd "$(dirname "$0")/.." && pwd)
version='' out=$root/dist
while getopts v:o: option; do
  case $option in
    v) version=$OPTARG ;;
    o) out=$OPTARG ;;
    *) fail 'usage: release.sh [-v VERSION] [-o FOLDER] [OS/ARCH...]' ;;
  esac
done
shift $((OPTIND - 1))
[[ $# -gt 0 ]] || set -- {linux,darwin,windows}/{amd64,arm64}

git -C "$root" ls-files --error-unmatch go.mod >/dev/null 2>&1 || fail "$root is not a git checkout"
version=${version:-$(git -C "$root" describe --tags --always --dirty)}
[[ $version =~ ^[A-Za-z0-9][A-Za-z0-9.+_-]*$ ]] || fail "the version \"$version\" cannot be part of a file's name"
for target; do
  [[ $target =~ ^(linux|darwin|windows)/[a-z0-9]+$ ]] || fail "\"$target\" is not a target such as linux/amd64, darwin/arm64 or windows/amd64"
  [[ $target != windows/* ]] || command -v zip >/dev/null || fail "$target needs the program zip"
done
# These would be in the program, and missing from its source.
untracked=$(git -C "$root" ls-files --others --exclude-standard)
[[ -z $untracked ]] || fail "add, ignore or remove the files that git does not track:"$'\n'"$untracked"
read -ra flags <<<"${BUILD_FLAGS:--trimpath}"

mkdir -p "$out"
out=$(cd "$out" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
git -C "$root" ls-files -z | tar -C "$root" --null -T - -cf "$stage/source.tar"

archives=()
for target; do
  os=${target%/*} arch=${target#*/}
  name=rove-$version-$os-$arch program=rove archive=rove-$version-$os-$arch.tar.gz
  [[ $os != windows ]] || program=rove.exe archive=$name.zip
  mkdir "$stage/$name"
  tar -C "$stage/$name" -xf "$stage/source.tar"
  GOOS=$os GOARCH=$arch CGO_ENABLED=${CGO_ENABLED:-0} go -C "$root" build "${flags[@]}" \
    -ldflags "-s -w -X github.com/rove-agents/rove/node/internal/built.stamped=$version" -o "$stage/$name/$program" ./cmd/node
  if [[ $os == windows ]]; then
    (cd "$stage" && zip -qr "$archive" "$name")
  else
    tar -C "$stage" -czf "$stage/$archive" "$name"
  fi
  mv "$stage/$archive" "$out/"
  rm -r "${stage:?}/$name"
  archives+=("$archive")
  echo "$out/$archive"
done

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
(cd "$out" && "${sum[@]}" "${archives[@]}" >SHA256SUMS)
