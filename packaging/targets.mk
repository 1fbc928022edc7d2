# SPDX-License-Identifier: GPL-2.0-only
#
# Installing and packaging. Documentation/install.rst says what goes where.

version := $(shell sed -n 's/^PACKAGE_VERSION=//p' dkms.conf)
release = $(or $(shell cut -d'"' -f2 '$(KDIR)/include/generated/utsrelease.h' 2>/dev/null), \
	$(error There are no kernel headers in $(KDIR); name them with KDIR=))

find_sources = \( -name '*.[ch]' ! -name '*.mod.c' -o -name Kbuild \)

# What a build of the modules needs, less what an earlier one left.
source_files = dkms.conf Kbuild Makefile $(wildcard packaging/*.sh) clients/nvme/check-source.sh \
	$(shell find clients cno dapl evd include openib $(find_sources))

# Not their KUnit modules, which are built beside them.
client_modules = $(foreach client,$(notdir $(wildcard clients/*)), \
	clients/$(client)/kdapl_$(client).ko)

selftest = clients/selftest/kdapl-selftest

module_dir = $(DESTDIR)/lib/modules/$(release)/extra/kdapl
source_dir = $(DESTDIR)/usr/src/kdapl-$(version)

.PHONY: install
install: modules install-headers install-selftest
	install -D -m 644 -t '$(module_dir)' kdapl.ko $$(ls $(client_modules) 2>/dev/null)
	install -D -m 644 -t '$(DESTDIR)/usr/lib/kdapl/$(release)' Module.symvers
	$(if $(DESTDIR),,/sbin/depmod '$(release)')

# From every kernel, also those whose headers are gone.
.PHONY: uninstall
uninstall: uninstall-shared
	for folder in '$(DESTDIR)'/lib/modules/*/extra/kdapl; do \
		test -d "$$folder" || continue; \
		rm -r "$$folder" && rmdir --ignore-fail-on-non-empty "$${folder%/*}" && \
		{ test -n '$(DESTDIR)' || /sbin/depmod "$$(basename "$${folder%/extra/*}")"; } || exit; \
	done
	rm -rf '$(DESTDIR)/usr/lib/kdapl'

.PHONY: dkms-install
dkms-install: $(if $(DESTDIR),,dkms-ready) install-source install-headers install-selftest
ifeq ($(DESTDIR),)
	/sbin/dkms remove kdapl/$(version) --all >/dev/null 2>&1 || true
	/sbin/dkms install kdapl/$(version) -k '$(release)' --kernelsourcedir '$(KDIR)'
endif

.PHONY: dkms-ready
dkms-ready:
	@test -x /sbin/dkms || { echo 'Install the package dkms first.' >&2; exit 1; }
	@echo 'Installing for Linux $(release)'

.PHONY: dkms-uninstall
dkms-uninstall: uninstall-shared
	for source in '$(DESTDIR)'/usr/src/kdapl-[0-9]*; do \
		test -n '$(DESTDIR)' || test ! -d "/var/lib/dkms/kdapl/$${source##*/kdapl-}" || \
			/sbin/dkms remove "kdapl/$${source##*/kdapl-}" --all || exit; \
		rm -rf "$$source"; \
	done

.PHONY: install-source
install-source:
	rm -rf '$(source_dir)'
	install -d '$(source_dir)'
	@umask 022 && cp --parents --no-preserve=mode -t '$(source_dir)' $(source_files)
	chmod 755 '$(source_dir)'/packaging/*.sh '$(source_dir)/clients/nvme/check-source.sh'

.PHONY: install-headers
install-headers:
	install -D -m 644 -t '$(DESTDIR)/usr/include/kdapl/dat2' include/dat2/*.h
	install -D -m 644 -t '$(DESTDIR)/usr/share/kdapl' packaging/kdapl.mk

.PHONY: install-selftest
install-selftest:
	install -D -t '$(DESTDIR)/usr/sbin' $(selftest)

.PHONY: uninstall-shared
uninstall-shared:
	rm -rf '$(DESTDIR)/usr/include/kdapl' '$(DESTDIR)/usr/share/kdapl'
	rm -f '$(DESTDIR)/usr/sbin/$(notdir $(selftest))'

# Copies kDAPL into a Linux source tree, or brings the copy there up to date.
infiniband = $(KSRC)/drivers/infiniband
tree_tests = tests/api tests/clients/nfs tests/clients/srp tests/lib/fixture tests/unit
tree_files = Kconfig .kunitconfig $(filter Kbuild clients/% cno/% dapl/% evd/% openib/%, \
	$(source_files)) $(shell find $(tree_tests) -maxdepth 1 ! -name "faults.*" $(find_sources))

.PHONY: in-tree
in-tree:
	@test -n '$(KSRC)' -a -e '$(infiniband)/core/cma.c' || { \
		echo 'Name the top folder of a Linux source tree with KSRC=; headers will not do.'; \
		exit 1; } >&2
	rm -rf '$(infiniband)/ulp/kdapl' '$(KSRC)/include/dat2'
	mkdir '$(infiniband)/ulp/kdapl'
	@cp --parents -t '$(infiniband)/ulp/kdapl' $(tree_files)
	cp -r include '$(KSRC)'
	sed -i -e '\|ulp/kdapl/|d' \
		-e '/^endif # INFINIBAND$$/i source "drivers/infiniband/ulp/kdapl/Kconfig"' \
		'$(infiniband)/Kconfig'
	sed -i /CONFIG_KDAPL/d '$(infiniband)/ulp/Makefile'
	echo 'obj-$$(CONFIG_KDAPL) += kdapl/' >>'$(infiniband)/ulp/Makefile'

# Debian's tools write into the source and beside it, so they get a copy.
DEB_DIR ?= build/deb

.PHONY: deb
deb:
	@tests/harness/packages.sh build-essential debhelper dh-dkms lintian
	rm -rf '$(DEB_DIR)/source' '$(DEB_DIR)'/kdapl[-_]*
	mkdir -p '$(DEB_DIR)/source'
	@cp -r --parents -t '$(DEB_DIR)/source' $(source_files) $(selftest) README debian \
		Documentation/examples packaging/kdapl.mk packaging/targets.mk
	cd '$(DEB_DIR)/source' && env -u MAKEFLAGS -u DESTDIR dpkg-buildpackage --no-sign -b
	rm -r '$(DEB_DIR)/source'
	lintian --fail-on error,warning '$(DEB_DIR)'/kdapl_*.changes
	@ls '$(DEB_DIR)'/*.deb

help::
	@echo 'make install         install the modules and headers; also uninstall, DESTDIR='
	@echo 'make dkms-install    install through DKMS; also dkms-uninstall'
	@echo 'make deb             build the Debian packages, in build/deb'
	@echo 'make in-tree KSRC=   copy kDAPL into a Linux source tree'
