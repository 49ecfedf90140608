# Shortcuts around CMake. For example: make test OPTIONS=-DRICCI_SANITIZE=ON BUILD=build-sanitize
BUILD ?= build
JOBS ?= $(shell nproc)
OPTIONS ?=
MAKEFLAGS += --no-print-directory

.PHONY: all configure run test lint install clean

all: configure
	@cmake --build "$(BUILD)" --parallel $(JOBS)

configure:
	@cmake/require-packages $(if $(filter test lint,$(MAKECMDGOALS)),tests)
	@cmake -S . -B "$(BUILD)" --log-level=WARNING $(OPTIONS)

run: all
	"$(BUILD)/bin/ricci" bench 'abk,kc->abc' a=128 b=64 c=512 k=512 --type f64

test: all
	@cmake --build "$(BUILD)" --parallel $(JOBS) --target tests
	@ctest --test-dir "$(BUILD)" --parallel $(JOBS) --output-on-failure --no-tests=error

lint: configure
	@BUILD="$(BUILD)" .ci/lint $(FILES)

install: all
	@cmake --install "$(BUILD)" $(if $(PREFIX),--prefix "$(if $(filter ~/%,$(PREFIX)),$(subst ~,$(HOME),$(PREFIX)),$(PREFIX))")

clean:
	rm -rf "$(BUILD)"
