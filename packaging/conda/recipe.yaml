# The portable build as a conda package. Nothing is compiled.
#
# It keeps the libraries that it carries, so that it pins none of an environment's, and so that it
# can be sent to hosts that lack the environment.
package:
  name: millrace
  version: ${{ env.get("MILLRACE_VERSION") }}

source:
  path: ${{ env.get("MILLRACE_ROOT") }}
  use_gitignore: false

build:
  script:
    - cp -R bin include lib libexec share "$PREFIX"
    - cp README "$PREFIX/share/doc/millrace"
    - mv "$PREFIX/lib/millrace/python/millrace" "$SP_DIR"
    - rm "$SP_DIR/millrace/_parquet.abi3.so" # It is the companion of an install by pip.
  python:
    version_independent: true
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true

requirements:
  host:
    - python 3.10.*
  run:
    - __glibc >=2.17
    - python >=3.10
    - python-gil
    - cloudpickle >=2.2
  ignore_run_exports:
    from_package:
      - python

about:
  summary: MapReduce engine for one machine or a cluster
  license_file:
    - share/doc/millrace/copyright
    - share/doc/millrace/licences/
