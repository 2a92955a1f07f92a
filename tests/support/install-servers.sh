#!/bin/sh
# Puts the programs that the tests need, and that PATH lacks, into .servers. It never fails:
# the tests themselves say what they could not find.

# conda-forge has no Chromium. Only CI installs Debian's, since that changes the whole machine.
if [ -n "${CI:-}" ] && ! command -v chromium >/dev/null; then
    [ "$(id -u)" = 0 ] && as_root="" || as_root="sudo --non-interactive"
    echo "Installing chromium with apt-get"
    $as_root apt-get update --quiet=2 &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --yes --no-install-recommends \
            chromium fonts-dejavu-core >/dev/null
fi

if [ ! -f .axe/node_modules/axe-core/axe.min.js ] && command -v npm >/dev/null; then
    echo "Installing axe-core with npm"
    npm install --silent --no-save --prefix .axe axe-core@4.14.1
fi

missing=""
for pair in redis-server:redis-server minio:minio-server docker-compose:docker-compose kustomize:kustomize; do
    program=${pair%%:*}
    command -v "$program" >/dev/null || [ -x ".servers/bin/$program" ] || missing="$missing ${pair##*:}"
done
[ -z "$missing" ] && exit 0

for installer in micromamba mamba conda; do
    command -v "$installer" >/dev/null || continue
    [ -d .servers/conda-meta ] && verb=install || verb=create
    echo "Installing$missing from conda-forge into .servers"
    # shellcheck disable=SC2086
    "$installer" "$verb" --yes --quiet --prefix "$PWD/.servers" --override-channels --channel conda-forge $missing && exit 0
done

echo "Could not install:$missing. The tests that need them will be skipped."
echo "Put them on PATH, or install micromamba and run make test again."
