#!/usr/bin/env bash
# Installs OpenVINO, and SmolVLM2 with int8 weights, into FOLDER. It needs an older transformers, so
# it gets an environment of its own, which borrows torch from this one.
set -euo pipefail
folder=${1:?usage: build-openvino.sh FOLDER}
export CI=true # Turns OpenVINO's telemetry off.
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
python -m venv --without-pip "$folder"
python -c "$packages" > "$("$folder/bin/python" -c "$packages")/borrowed.pth"
"$folder/bin/python" -m pip install --quiet optimum-intel==2.4.0 openvino==2026.4.1 \
  transformers==4.57.6 num2words
"$folder/bin/optimum-cli" export openvino --task image-text-to-text --weight-format int8 \
  --model "$(python -c 'from earsight_models.vlm.stock import SOURCE; print(SOURCE)')" "$folder/model"
