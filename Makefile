# Names for the scripts in ci/. Each installs what it lacks, and says so.

.PHONY: help demo test check bench races windows aarch64 fuzz release install dist

help:
	@echo 'make demo    run the demo from Rust and from C'
	@echo 'make test    run the tests on each driver (DRIVERS="pocl intel", TESTS="queue:: c::")'
	@echo 'make check   run all that CI runs (STAGES="fmt clippy")'
	@echo 'make bench   run the benchmarks (BENCHES="jobs c cpp rust python tools", DRIVER=default for a GPU)'
	@echo 'make races   run the threaded tests under ThreadSanitizer'
	@echo 'make windows build for Windows, and run the demos and tests under Wine (TESTS="queue::")'
	@echo 'make aarch64 build for Linux on aarch64, and run the demos under QEMU'
	@echo 'make fuzz    fuzz each parser (FUZZ_SECONDS=180)'
	@echo 'make install install the C library and the dpctl command (PREFIX=/usr/local, DESTDIR)'
	@echo 'make release only build them, for a later sudo make install'
	@echo 'make dist    write wheels, an sdist and a C archive to dist/ (PYTHONS="3.12 3.14t")'

demo:
	@ci/demo.sh

test:
	@ci/test.sh $(TESTS)

check:
	@.ci/run $(STAGES)

bench:
	@ci/bench.sh $(BENCHES)

races:
	@ci/races.sh $(TESTS)

windows:
	@ci/windows.sh $(TESTS)

aarch64:
	@ci/aarch64.sh

fuzz:
	@ci/fuzz.sh

release:
	@ci/install.sh --build-only

install:
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" ci/install.sh

dist:
	@ci/dist.sh
