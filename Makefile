# A front for CMake and tools/. Pass options as in: make CMAKE_FLAGS=-DKERNPATH_WITH_CUDA=OFF
BUILD ?= build
PREFIX ?= /usr/local
# Debian's, because that is the one that sees the python3-* packages.
PYTHON ?= /usr/bin/python3

TARGET = all
CHECK = $(PYTHON) tools/check.py --build $(BUILD) --cmake-flags='$(CMAKE_FLAGS)'

.PHONY: all setup demo test lint fuzz install dist bench clean

all:
	@cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS) || \
		{ echo "If a tool or library is missing, 'make setup' installs it." >&2; exit 1; }
	@cmake --build $(BUILD) --target $(TARGET)

setup:
	@tools/install-packages build

demo:
	@tools/install-packages build demo
	@$(MAKE) --no-print-directory all
	@tools/demo $(BUILD)

test:
	@tools/install-packages build demo dist test fuzz
	@FUZZ_SECONDS= $(CHECK) lint plain sanitized fuzz

lint:
	@tools/install-packages build demo dist test
	@$(CHECK) lint

# Seconds for each target. With none, it is the short run that `make test` has.
FUZZ_SECONDS ?= 60

fuzz:
	@tools/install-packages build fuzz
	@FUZZ_SECONDS=$(FUZZ_SECONDS) $(CHECK) fuzz

install:
	@$(MAKE) --no-print-directory all TARGET=product
	cmake --install $(BUILD) --prefix "$(PREFIX)"

dist:
	@tools/install-packages build dist
	@PYTHONPATH=tools $(PYTHON) -m shipping.dist --build $(BUILD) --cmake-flags='$(CMAKE_FLAGS)' \
		$(DIST_FLAGS)

bench:
	@tools/install-packages build demo
	@$(MAKE) --no-print-directory all
	$(PYTHON) bench/run.py --tree $(BUILD) $(BENCH_FLAGS)

clean:
	rm -rf $(BUILD)
