# For the checks of what users install. They share one target folder and one cargo profile, PROFILE (default: dev),
# so that little is compiled twice.

profile=${PROFILE:-dev}
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
built=$target/${profile/#dev/debug}
corpus=$(realpath -m "${WAVETAP_CORPUS:-../shared/corpus}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# With examples selected, dependencies get the features that they have in `cargo test`, so its work is not done again.
as_in_tests=(--lib --bins --examples)

build_workspace() {
    cargo build --quiet --locked --workspace --profile "$profile" "${as_in_tests[@]}"
}

# Enters a virtual environment that has these packages.
python_tools() {
    python3 -c 'import ensurepip' 2>/dev/null || { apt-get update -qq && apt-get install -y -qq python3-venv; }
    [[ -x $target/venv/bin/pip ]] || python3 -m venv "$target/venv"
    source "$target/venv/bin/activate"
    pip install --quiet --no-compile --disable-pip-version-check "$@"
}
