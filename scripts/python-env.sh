#!/usr/bin/env bash
# Prints the path of a Python that the package is tested on, installing it on first use.
#
#   python-env.sh oldest|newest
#
# The oldest packs the wheel, and has the libraries that the package works with. The newest has
# none of them, so it also shows that they are optional.
set -euo pipefail

common=(pip cloudpickle pytest pytest-xdist)
case ${1-} in
oldest) set -- python=3.10 scikit-build-core pyarrow pandas ipykernel jupyter_client ;;
newest) set -- python=3.15 ;;
*)
    echo "usage: python-env.sh oldest|newest" >&2
    exit 2
    ;;
esac
exec "$(dirname "$0")/conda-tool.sh" "$1" python "${@:2}" "${common[@]}"
