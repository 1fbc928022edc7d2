/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_TEST_INJECT_PARTS_H
#define KDAPL_TEST_INJECT_PARTS_H

int inject_memory_init(void);
void inject_memory_exit(void);

#endif /* KDAPL_TEST_INJECT_PARTS_H */
