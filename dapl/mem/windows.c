// SPDX-License-Identifier: GPL-2.0-only
/* Finding the key for an address in a large LMR; see windows.h. */
#include "dapl/mem/windows.h"

static const struct kdapl_window *window_at(const struct kdapl_windows *windows, u64 address)
{
	return &windows->at[min_t(u64, div_u64(address - windows->base, windows->stride),
				  windows->count - 1)];
}

/* The device segments from @address on, which the binding covers */
struct kdapl_sg_cursor kdapl_memory_cursor(const struct kdapl_memory *memory, u64 address)
{
	const struct kdapl_window *window = memory->windows ? window_at(memory->windows, address) :
							      NULL;
	struct kdapl_sg_cursor cursor = window ? window->bytes : memory->bytes;

	cursor.offset += address - (window ? window->start : memory->binding.start);
	return cursor;
}

/* Gives the checked @sge its key. Returns how many SGEs it has become, or 0 if over @room. */
u32 kdapl_windows_split(const struct kdapl_windows *windows, struct ib_sge *sge, u32 room)
{
	u32 count, left = sge->length;
	u64 address = sge->addr;

	for (count = 0; left && count < room; count++, sge++) {
		const struct kdapl_window *window = window_at(windows, address);

		sge->addr = address;
		sge->length = min_t(u64, left, window->start + window->key.extent.length - address);
		sge->lkey = window->lkey;
		address += sge->length;
		left -= sge->length;
	}
	return left ? 0 : count;
}
