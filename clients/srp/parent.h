/* SPDX-License-Identifier: GPL-2.0-only */
/* The parents of SCSI hosts. */
#ifndef KSRP_PARENT_H
#define KSRP_PARENT_H

struct device;

/* Returns a device, an error pointer, or NULL if @hardware is not on PCI. */
struct device *ksrp_parent_get(struct device *hardware);
void ksrp_parent_put(struct device *device);

#endif /* KSRP_PARENT_H */
