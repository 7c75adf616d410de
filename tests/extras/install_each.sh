#!/bin/sh
# Usage: install_each.sh newest|lowest TEST...
# `make test-newest` and `make test-lowest` call this. It installs each extra alone and runs its job
# from jobs.py, and then runs the TESTs. EXTRAS may name some of the steps below.
set -eu
end=$1
shift
folder=$PWD/.venv/$end
python=$folder/bin/python
export NUMBA_CACHE_DIR="$folder-numba" OMP_NUM_THREADS=1

if [ "$end" = lowest ]; then
    resolution=lowest-direct
    torch=$(sed -n 's/.*"torch>=\([0-9.]*\).*/torch==\1/p' pyproject.toml)
else
    resolution=highest
    torch=torch
fi

uv() {
    .venv/bin/uv -q "$@" --python "$python"
}

# Choose versions afresh, whatever is installed, except for PyTorch.
resolve() {
    uv pip compile --resolution $resolution -c "$folder/torch.txt" "$@" > "$folder/pins.txt"
}

# One environment serves every step, since --exact removes all that the step does not need.
# The wheel is built anew, since uv's cache misses edits to the sources.
install() {
    uv pip install --exact --reinstall-package sklearn-sentemb -c "$folder/pins.txt" "$@"
}

# pip installs PyTorch and its CUDA libraries, so that its settings and TORCH_INDEX choose them.
install_torch() {
    .venv/bin/pip --python "$python" install -q --no-compile "$torch" ${TORCH_OPTIONS:-}
    .venv/bin/pip --python "$python" freeze | grep -o '^torch==[^+]*' > "$folder/torch.txt"
}

.venv/bin/python -m venv --clear --without-pip "$folder"
touch "$folder/torch.txt"
for step in ${EXTRAS:-core static zh approximate dask cli onnx portable neural sbert tests}; do
    echo "$end: $step"
    case $step in
        neural | sbert) install_torch ;;
    esac
    case $step in
        core)
            resolve pyproject.toml
            install .
            ;;
        portable) # What runs the folder that the step "onnx" wrote.
            grep -oE '"(onnxruntime|tokenizers)>=[^"]*' pyproject.toml | tr -d '"' | resolve -
            install onnxruntime tokenizers
            ;;
        tests) # The tools of the tests have no lower bounds, so they are at their newest.
            resolve pyproject.toml --extra cli --extra static --extra zh
            install -e ".[quick]"
            SENTEMB_QUICK=1 "$python" -m pytest -q -r fE -n 2 --dist loadfile "$@"
            continue
            ;;
        *)
            resolve pyproject.toml --extra "$step"
            install ".[$step]"
            ;;
    esac
    "$python" tests/extras/jobs.py "$step" "$end" "$folder"
done
