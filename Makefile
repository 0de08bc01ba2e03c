# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find src -name '*.pyx' -o -name '*.pxd')

.PHONY: build test lint bench sweep sweep-avx2 growth demo docs wheel clean
.PRECIOUS: .venv/%.group

build: .venv/built

test: build .venv/test.group
	$(BIN)/python -m pytest -q -n auto $(ARGS)

lint: build .venv/lint.group
	PATH="$(CURDIR)/$(BIN):$$PATH" ci/lint.sh

# The two OpenBLAS variables, where set, slow the peers.
bench: build .venv/bench.group
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m pytest benchmarks $(ARGS)

sweep: build .venv/bench.group
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks.sweep $(ARGS)

sweep-avx2: build .venv/bench.group
	env -u OPENBLAS_L2_SIZE FASTREG_SIMD=avx2 OPENBLAS_CORETYPE=Haswell MKL_ENABLE_INSTRUCTIONS=AVX2 \
		NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR" \
		$(BIN)/python -m benchmarks.sweep --page sweep-avx2 $(ARGS)

growth: build .venv/bench.group
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m ci.growth $(ARGS)

demo: build
	$(BIN)/python -m benchmarks.demo

docs: build .venv/docs.group
	$(BIN)/sphinx-build -q -W --keep-going docs build/html

wheel: .venv/wheel.group
	PATH="$(CURDIR)/$(BIN):$$PATH" ci/wheel.sh $(ARGS)

clean:
	rm -rf .venv build dist src/*.egg-info
	find src -name '*.so' -delete

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q 'pip>=25.1'
	touch $@

.venv/%.group: .venv/created pyproject.toml
	$(BIN)/python -m pip install -q --group $*
	touch $@

.venv/built: .venv/build.group setup.py $(KERNELS)
	$(BIN)/python -m pip install -q --no-build-isolation --editable .
	touch $@
