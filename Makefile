# Names for the scripts in ci/. Each installs what it lacks, and says so.

.PHONY: help demo test check

help:
	@echo 'make demo    run the demo from Rust and from C'
	@echo 'make test    run the tests on each driver (DRIVERS="pocl intel", TESTS=filter)'
	@echo 'make check   run all that CI runs (STAGES="fmt clippy")'

demo:
	@ci/demo.sh

test:
	@ci/test.sh $(TESTS)

check:
	@.ci/run $(STAGES)
