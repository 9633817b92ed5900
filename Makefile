# A thin front for CMake. Each target first installs the Debian packages that it lacks.
#
#   make          build into build/, with the programs in build/bin/
#   make demo     count the words of this project's docs and sources
#   make parquet  build with Parquet too, whose library comes from conda-forge
#   make install  install under PREFIX, by default /usr/local
#   make deb      build a Debian package, in build/
#   make portable build for any Linux with glibc 2.17 or later, into build/portable/root/
#   make dist     build a tarball of that, in build/
#   make wheel    build a manylinux wheel of it, in build/
#   make conda    build a conda package of it, in the channel build/conda/
#   make test     run the unit and end-to-end tests; ARGS goes to pytest
#   make test-large
#                 run the end-to-end tests that need much time, memory or disk
#   make test-cluster
#                 run the tests that need several hosts or real servers; needs root
#   make test-peers
#                 run the tests that compare results with other programs, such as DuckDB
#   make test-python
#                 run the Python tests from the wheel, on the oldest Python and the newest
#   make test-arm64
#                 build for arm64 with Clang, and run the unit tests and some jobs under qemu
#   make test-page
#                 run the tests of the status page, in a browser
#   make test-packages
#                 run jobs from each form that can be installed; needs root
#   make test-release
#                 build the last release from git, and go on from the folders that it leaves
#   make fuzz     fuzz the parsers briefly, or for FUZZ_SECONDS each; ARGS names the targets
#   make bench    time millrace against its peers; see ARGS=--help
#   make lint     check style, types and layers; ARGS names the checks
#   make format   rewrite the sources in the project's style
#   make clean    remove build/

BUILD ?= build
BUILD_TYPE ?= Release
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
# pytest comes from Debian, and another python3 on PATH would not see it.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

export MILLRACE_BUILD := $(abspath $(BUILD))

.PHONY: build parquet demo install deb portable dist wheel conda test test-large test-cluster \
        test-peers test-python test-arm64 test-page test-packages test-release libparquet fuzz bench lint \
        format clean
.NOTPARALLEL:

build: packages-build
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) \
	    -DPython_EXECUTABLE="$$(command -v $(PYTHON))" $(CMAKE_FLAGS)
	cmake --build $(BUILD)

# CMake builds the companion whenever it finds the library.
parquet: libparquet build

libparquet:
	@scripts/conda-tool.sh $(file <src/parquet/package.txt) libparquet >/dev/null

demo: build
	$(BUILD)/bin/millrace run wc README.md docs/*.md src include apps >$(BUILD)/demo.tsv
	@echo "The most frequent words in millrace's own docs and sources:"
	@sort -k2,2nr -k1,1 $(BUILD)/demo.tsv | sed -n 1,15p

# Most shells leave the tilde in PREFIX=~/.local alone.
install: build
	cmake --install $(BUILD) --strip --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"
	cmake --install $(BUILD) --component parquet --strip --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

deb: packages-package build
	cd $(BUILD) && cpack -G DEB

portable: packages-build
	packaging/portable/build.sh $(BUILD)/portable $(CMAKE_FLAGS)

dist: portable
	packaging/dist.sh $(BUILD)

wheel: portable
	packaging/wheel/build.sh $(BUILD)/portable/root $(BUILD)

conda: portable
	packaging/conda/build.sh $(BUILD)/portable/root $(BUILD)/conda

# The packages come first, since CMake builds the unit tests only if it finds cmocka.
test: packages-test parquet
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error -j 2
	$(PYTHON) -m pytest -n 3 -m "not large" $(ARGS)

test-large: packages-test parquet
	$(PYTHON) -m pytest -n 1 -m large $(ARGS)

# These tests mostly wait for time limits, so more of them run at once than there are cores.
test-cluster: packages-test packages-cluster build portable
	$(PYTHON) -m pytest -n 4 tests/cluster $(ARGS)

test-peers: packages-test packages-peers parquet
	$(PYTHON) -m pytest -n 3 tests/peers $(ARGS)

# Only the oldest has pyarrow, so it also runs the tests of Parquet on that backend, and lends its
# companion to the newest.
test-python: packages-test wheel
	scripts/test-wheel.sh oldest -n 3 -m "not large" tests/python tests/*/test_parquet*.py $(ARGS)
	MILLRACE_PARQUET=$(MILLRACE_BUILD)/venvs/oldest/bin/millrace-parquet \
	    scripts/test-wheel.sh newest -n 3 -m "not large" tests/python $(ARGS)

# The compiler is a current Clang, so this one build also holds the source free of its warnings.
test-arm64: packages-test packages-arm64 build
	tests/arm64/sysroot.sh $(BUILD)/arm64/root
	clang=$$(scripts/conda-tool.sh clangxx=23 clang lld) && cmake -S . -B $(BUILD)/arm64 -G Ninja \
	    --toolchain tests/arm64/toolchain.cmake -DCMAKE_BUILD_TYPE=None -DMILLRACE_WERROR=ON \
	    -DCMAKE_C_COMPILER="$$clang" -DCMAKE_CXX_COMPILER="$$clang++"
	cmake --build $(BUILD)/arm64
	ctest --test-dir $(BUILD)/arm64 --output-on-failure --no-tests=error -j 2
	$(PYTHON) -m pytest -n 2 tests/arm64 $(ARGS)

test-page: packages-test packages-browser build
	$(PYTHON) -m pytest -n 2 tests/page $(ARGS)

# A file's tests stay together, so that each package is built once.
test-packages: packages-test packages-package packages-test-packages build dist wheel conda
	$(PYTHON) -m pytest -n 2 --dist loadfile tests/packages $(ARGS)

# The release is built first, so that no test waits for it.
test-release: packages-test packages-release build
	test -n "$$MILLRACE_RELEASE_BIN" || scripts/build-release.sh $(BUILD)
	$(PYTHON) -m pytest -n 3 tests/release $(ARGS)

fuzz: packages-build packages-fuzz
	cmake -S . -B $(BUILD)/fuzz -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_C_COMPILER=clang \
	    -DCMAKE_CXX_COMPILER=clang++ \
	    -DMILLRACE_SANITIZE=address,undefined,fuzzer-no-link $(CMAKE_FLAGS)
	cmake --build $(BUILD)/fuzz --target fuzzers
	tests/fuzz/run.sh $(BUILD)/fuzz/tests/fuzz $(ARGS)

bench: packages-bench parquet
	$(PYTHON) -m bench $(ARGS)

# clang-tidy needs the build's compile commands and generated headers.
lint: packages-lint packages-test build
	scripts/lint.sh $(ARGS)

format: packages-lint
	scripts/lint.sh --fix

clean:
	rm -rf $(BUILD)

packages-%:
	@scripts/install-packages.sh $*
