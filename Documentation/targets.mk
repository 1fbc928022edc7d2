# SPDX-License-Identifier: GPL-2.0-only

DOCS_DIR ?= build/docs
# Debian's kernel headers bring it. Another will do.
KERNEL_DOC ?= $$(tests/harness/packages.sh kmod && \
	tests/harness/kernel.sh stock-6.12)/build/scripts/kernel-doc

sphinx = /usr/bin/python3 -B -m sphinx -q -W --keep-going -d '$(DOCS_DIR)/doctrees'

.PHONY: docs
docs: SHELL = $(on_debian12) /bin/sh
docs:
	@tests/harness/packages.sh graphviz perl python3-sphinx python3-sphinx-rtd-theme
	rm -rf $(foreach folder,source doctrees html man,'$(DOCS_DIR)/$(folder)')
	mkdir -p '$(DOCS_DIR)'
	cp -r Documentation '$(DOCS_DIR)/source'
	/usr/bin/python3 -B Documentation/reference.py "$(KERNEL_DOC)" '$(DOCS_DIR)/source/api'
	$(sphinx) -b html '$(DOCS_DIR)/source' '$(DOCS_DIR)/html'
	$(sphinx) -b man '$(DOCS_DIR)/source' '$(DOCS_DIR)/man'
	sed -E -z -i -f Documentation/tables.sed '$(DOCS_DIR)'/man/man[79]/*
	@echo 'Open $(DOCS_DIR)/html/index.html, or run: man -M $(DOCS_DIR)/man kdapl'

help::
	@echo 'make docs            build the manual as HTML and man pages, in build/docs'
