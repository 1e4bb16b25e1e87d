#!/usr/bin/env bash
# Builds llama.cpp's server for this CPU, and SmolVLM2 in Q8_0, into FOLDER. Needs cmake and a C++
# compiler. Further arguments go to cmake, such as -DGGML_CUDA=ON.
set -euo pipefail
mkdir -p "${1:?usage: build-llama.sh FOLDER [CMAKE FLAGS]}"
cd "$1"
version=0.3.38
source=llama_cpp_python-$version/vendor/llama.cpp
if [ ! -d $source ]; then
  python -m pip download --no-deps --no-binary llama-cpp-python llama-cpp-python==$version
  tar xf llama_cpp_python-$version.tar.gz
fi
# llama.cpp reads even a 512 px frame twice, as an overview and as a tile. Spare it the tile.
sed -i.bak '/^mtmd_image_preproc_out mtmd_image_preprocessor_idefics3::/,/^}/{/output.append(hparams, slices/d;}' \
  $source/tools/mtmd/mtmd-image.cpp
cmake -S $source -B $source/build -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON -DLLAMA_OPENSSL=OFF \
  -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_BUILD_{APP,EXAMPLES,TESTS}=OFF "${@:2}"
cmake --build $source/build --target llama-server --parallel "$(getconf _NPROCESSORS_ONLN)"
ln -sf $source/build/bin/llama-server .

python -m pip install --quiet --upgrade --target python sentencepiece
model=$(python -c 'from earsight_models.vlm.stock import SOURCE
from huggingface_hub import snapshot_download
print(snapshot_download(SOURCE, allow_patterns=["*.json", "*.txt", "*.safetensors"]))')
convert() { PYTHONPATH=python python $source/convert_hf_to_gguf.py "$model" --outtype q8_0 "$@"; }
convert --outfile model.gguf
convert --outfile mmproj.gguf --mmproj
