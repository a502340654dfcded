# make demo | test | lint | bench. PRESET=openmp|cuda chooses the build, and CMAKE_ARGS goes to its configuring.
ifndef PRESET
PRESET := $(shell scripts/choose-preset)
endif

.PHONY: demo test lint bench build deps venv

demo: build
	scripts/demo build/$(PRESET)

# The Python package is built only once the venv is there, so each of these builds after that.
test: venv
	$(MAKE) build PRESET=$(PRESET)
	ctest --preset $(PRESET)

lint: venv
	scripts/install-packages lint
	cmake --preset openmp
	cmake --build --preset openmp --target thresher_stub
	scripts/lint

bench: venv
	$(MAKE) build PRESET=$(PRESET)
	build/venv/bin/python -m benchmarks.campaign --build build/$(PRESET) $(BENCH_ARGS)

build: deps
	cmake --preset $(PRESET) $(CMAKE_ARGS)
	cmake --build --preset $(PRESET)

deps:
	scripts/install-packages build

venv: build/venv/installed

build/venv/installed: requirements.txt | deps
	python3 -m venv build/venv
	build/venv/bin/pip install --quiet --disable-pip-version-check --prefer-binary -r requirements.txt
	touch $@
