#!/usr/bin/env bash
# Writes the Python stubs for protos/earsight/v1 under FOLDER (default: protos).
set -euo pipefail
cd "$(dirname "$0")/.."
out=${1:-protos}
# Mapped to earsight_protos, because the Python package `earsight` is the client.
python -m grpc_tools.protoc -Iearsight_protos=protos/earsight/v1 \
  --python_out="$out" --mypy_out="quiet:$out" earsight_protos/{earsight,bundle}.proto
python -m grpc_tools.protoc -Iearsight_protos=protos/earsight/v1 \
  --grpc_python_out="$out" --mypy_grpc_out="quiet:$out" earsight_protos/earsight.proto
