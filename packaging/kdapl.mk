# SPDX-License-Identifier: GPL-2.0-only
#
# Lets a module use kDAPL. Add this line to its Kbuild:
#
#	include /usr/share/kdapl/kdapl.mk

# Paths start from this file, so that an installation under DESTDIR works too.
kdapl_root := $(patsubst %/,%,$(abspath $(dir $(lastword $(MAKEFILE_LIST)))../../..))

subdir-ccflags-y += -I$(kdapl_root)/usr/include/kdapl

# The standard has no DAT_ERROR(), so a module may define one without a guard, and
# no header can keep that from clashing with its own. Leave ours out for such a module.
kdapl_own_error := $(if $(src),$(shell find $(src)/ -name '*.[ch]' ! -path '*/dat2/*' \
	-exec grep -sqE 'define\s+DAT_ERROR\b' {} \; \
	! -exec grep -qE '(undef|ifndef|defined)\W+DAT_ERROR\b' {} \; -print -quit))
subdir-ccflags-y += $(if $(kdapl_own_error),-DDAT_OWN_ERROR_MACRO)

# In the order in which depmod prefers the modules: DKMS's, then make install's.
kdapl_symvers := $(firstword $(wildcard \
	$(kdapl_root)/var/lib/dkms/kdapl/kernel-$(KERNELRELEASE)-*/module/Module.symvers \
	$(kdapl_root)/usr/lib/kdapl/$(KERNELRELEASE)/Module.symvers))
KBUILD_EXTRA_SYMBOLS += $(kdapl_symvers)

# Only modpost needs the file; `make clean` must work without it.
ifneq ($(filter %/Makefile.modpost,$(MAKEFILE_LIST)),)
ifeq ($(kdapl_symvers),)
$(error kDAPL is not installed for Linux $(KERNELRELEASE). Run `dkms autoinstall -k $(KERNELRELEASE)`, or `make install` in its source)
endif
endif
