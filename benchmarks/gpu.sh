#!/usr/bin/env bash
# Runs every GPU check and benchmark. Each step has a time limit, and together those are under 10
# minutes. A step that fails is named, and the rest still run. BUNDLE is exported if it is missing.
# Run it from the repository, after `make test-unit RUNTIME=gpu`, with .venv/bin on the PATH.
set -uo pipefail
usage="usage: benchmarks/gpu.sh BUNDLE MSVD MSRVTT"
server=(--models "${1:?$usage}" --device cuda)
data=(--msvd "${2:?$usage}" --msrvtt "${3:?$usage}")
failed=0

step() {
  local began=$SECONDS
  echo "== ${*:2}"
  timeout "$@" || { echo "== FAILED with status $?"; failed=1; }
  echo "== $((SECONDS - began)) s"
}

# Without a GPU its tests are skipped, which must not pass for a success.
python -m earsight_server.runtime.cuda_probe || exit
step 200 python -m earsight export --if-missing "${server[@]}"
step 150 env EARSIGHT_TEST_MODELS="$1" python -m pytest --quiet -k "not [cpu]" \
  tests/integration/test_cuda_graphs.py tests/unit/test_batches.py
step 100 python -m benchmarks.speed.captions "${server[@]}" "${data[@]}" --videos 48 \
  --without vlm-stock
step 140 python -m benchmarks.speed.streams "${server[@]}" "${data[@]}" --only cameras \
  --counts 50 100 --seconds 30
exit $failed
