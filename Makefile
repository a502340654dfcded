# make demo | test | wheel | check-wheel | lint | bench | docs.
# PRESET=openmp|cuda chooses the build, and CMAKE_ARGS goes to its configuring.
ifndef PRESET
PRESET := $(shell scripts/choose-preset)
endif
# `deps` makes this environment only where the system lacks something.
RUN := scripts/within build/env

.PHONY: demo test wheel check-wheel lint bench docs build deps venv

demo: build
	scripts/demo build/$(PRESET)

# The Python package is built only once the venv is there, so each of these builds after that.
test: venv
	$(MAKE) build PRESET=$(PRESET)
	$(RUN) ctest --preset $(PRESET)

wheel:
	scripts/wheel $(ENGINES)

check-wheel:
	scripts/check-wheel

lint: venv
	scripts/install-packages lint
	$(RUN) cmake --preset openmp
	$(RUN) cmake --build --preset openmp --target thresher_stub
	scripts/lint

bench: venv
	$(MAKE) build PRESET=$(PRESET)
	build/venv/bin/python -m benchmarks.campaign --build build/$(PRESET) $(BENCH_ARGS)

# The reference of the commands comes from the built program.
docs: build build/docs/venv/installed
	scripts/docs build/$(PRESET)

build: deps
	$(RUN) cmake --preset $(PRESET) $(CMAKE_ARGS)
	$(RUN) cmake --build --preset $(PRESET)

deps:
	scripts/dependencies $(CMAKE_ARGS)

venv: build/venv/installed

build/venv/installed: requirements.txt | deps
	$(RUN) python3 -m venv build/venv
	$(RUN) build/venv/bin/pip install --quiet --disable-pip-version-check --prefer-binary -r requirements.txt
	touch $@

build/docs/venv/installed: docs/site/requirements.txt | deps
	$(RUN) python3 -m venv build/docs/venv
	$(RUN) build/docs/venv/bin/pip install --quiet --disable-pip-version-check --prefer-binary --no-compile -r $<
	touch $@
