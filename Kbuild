# SPDX-License-Identifier: GPL-2.0-only

# Outside the kernel's tree nothing reads Kconfig, so build all that the kernel allows.
ifdef KBUILD_EXTMOD
export CONFIG_KDAPL := m
export CONFIG_KDAPL_NFS := $(if $(CONFIG_SUNRPC),m)
export CONFIG_KDAPL_SRP := $(if $(CONFIG_SCSI_SRP_ATTRS),m)
export CONFIG_KDAPL_PING := m
export CONFIG_KDAPL_KUNIT_TEST := $(if $(CONFIG_KUNIT),m)
export CONFIG_KDAPL_API_KUNIT_TEST := m
KDAPL_DIRS ?= $(patsubst $(src)/%Kbuild,%,$(wildcard $(src)/clients/*/Kbuild))
subdir-ccflags-y += -I$(src)/include
endif

ccflags-y += -I$(src) -include openib/compat.h

# Stable kernels backport freely, so look for the feature, not the version.
# $(call kdapl_probe,NAME,HEADER) defines KDAPL_HAVE_NAME if HEADER has NAME.
kdapl_probe = $(shell grep -qw $(1) $(srctree)/include/$(2) && echo -DKDAPL_HAVE_$(1))
kdapl_features := $(call kdapl_probe,WQ_PERCPU,linux/workqueue.h)
kdapl_features += $(call kdapl_probe,timer_delete_sync,linux/timer.h)
kdapl_features += $(shell grep -A1 '^struct sock .__inet_lookup_established' \
	$(srctree)/include/net/inet_hashtables.h | grep -q hashinfo && echo -DKDAPL_NAME_TCP_TABLE)
kdapl_features += $(call kdapl_probe,hrtimer_setup,linux/hrtimer.h)
subdir-ccflags-y += $(kdapl_features)

# Newer kernels warn of work on the queue of the old name.
ifeq ($(call kdapl_probe,system_dfl_wq,linux/workqueue.h),)
subdir-ccflags-y += -Dsystem_dfl_wq=system_unbound_wq
endif

ifdef KDAPL_COVERAGE
GCOV_PROFILE := y
endif

obj-$(CONFIG_KDAPL) += kdapl.o

kdapl-y += $(addprefix openib/, address.o conn.o cq.o dial.o dma.o hca.o listen.o \
	loopback.o mr.o shared_rq.o tcp.o trace.o)
kdapl-y += cno/cno.o cno/task.o cno/workqueue.o
kdapl-y += evd/evd.o evd/feed.o evd/ring.o
kdapl-y += $(addprefix dapl/, async.o complete.o connect.o cr.o dispatcher.o \
	ep.o ep_attr.o ep_state.o ep_work.o evict.o express.o fmr.o handle.o \
	ia.o ia_close.o ia_query.o key.o layout.o lmr.o map.o memory.o \
	module.o names.o nudge.o object.o post.o pz.o queue.o region.o rmr.o sp.o \
	srq.o srq_recv.o strerror.o submit.o sync.o)
kdapl-$(CONFIG_DEBUG_FS) += dapl/debugfs.o

ifdef KBUILD_EXTMOD
obj-m += $(KDAPL_DIRS)
else
# After kdapl.o, since built-in code starts in link order.
obj-$(CONFIG_KDAPL_NFS) += clients/nfs/
obj-$(CONFIG_KDAPL_SRP) += clients/srp/
obj-$(CONFIG_KDAPL_PING) += clients/ping/
obj-$(CONFIG_KDAPL_KUNIT_TEST) += tests/unit/ tests/clients/nfs/ tests/clients/srp/
obj-$(CONFIG_KDAPL_API_KUNIT_TEST) += tests/lib/fixture/ tests/api/
endif
