# SPDX-License-Identifier: GPL-2.0-only
#
# The chores. Kbuild says what is built; `make help` lists the targets.

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: modules
modules:
	@test -e '$(KDIR)/Makefile' || { \
		echo 'There are no kernel headers in $(KDIR).'; \
		echo 'Install those of your kernel (on Debian: linux-headers-$(shell uname -r)),'; \
		echo 'or name others with KDIR=. `make demo` and `make test` need none.'; \
		exit 1; } >&2
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules KSRC='$(abspath $(KSRC:~/%=$(HOME)/%))'

# A script for the guest reaches it as it was typed.
override CMD := $(value CMD)
export CMD

on_debian12 = tests/harness/debian12.sh

.PHONY: demo check test soak bench coverage lint shell run
demo check test soak bench coverage lint shell run:
	@$(on_debian12) tests/harness/packages.sh python3
	@PYTHONPATH=tests exec $(on_debian12) /usr/bin/python3 -B -u -m harness $@

.PHONY: clean
clean:
	rm -rf build
	! test -e '$(KDIR)/Makefile' || $(MAKE) -C '$(KDIR)' M='$(CURDIR)' clean

.PHONY: help
help::
	@echo 'make [KDIR=headers]  build kdapl.ko and the clients'
	@echo 'make KSRC=source     the same with kdapl_nvme, which needs that kernel'\''s source'
	@echo 'make demo            move data through kDAPL in a guest'
	@echo 'make check           run the KUnit suites in one boot'
	@echo 'make test            run the tests; choose with SUITE= CASE= KERNEL= DEVICE='
	@echo 'make soak            run the long tests'
	@echo 'make bench           run the benchmarks'
	@echo 'make coverage        show which lines of the provider the KUnit suites run'
	@echo 'make shell           open a prompt in a guest'
	@echo 'make run CMD=...     run commands, or SCRIPT=file, in a guest'
	@echo 'make lint [FILES=]   run the style and type checkers'
	@echo 'make clean           remove what was built, but not the cached kernels'

# Further targets live beside what they serve.
include $(wildcard */targets.mk)
