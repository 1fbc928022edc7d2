// SPDX-License-Identifier: GPL-2.0-only
/*
 * The slow paths of the event ring: backlog, withdrawn events and resizing. The
 * caller has interrupts off, so each call handles at most %KDAPL_RING_STEP entries.
 */
#include <linux/export.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/slab.h>

#include "evd/ring.h"

/* Free the result with kvfree(). */
struct kdapl_entry *kdapl_ring_alloc(u32 length)
{
	return kvmalloc_array(roundup_pow_of_two(length), sizeof(struct kdapl_entry), GFP_KERNEL);
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_alloc);

/* @ring must be zeroed. */
int kdapl_ring_init(struct kdapl_ring *ring, u32 length, kdapl_withdrawn_fn withdrawn)
{
	ring->entries = kdapl_ring_alloc(length);
	ring->mask = roundup_pow_of_two(length) - 1;
	ring->length = length;
	ring->withdrawn = withdrawn;
	INIT_LIST_HEAD(&ring->backlog);
	return ring->entries ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_init);

static void ring_release_event(struct kdapl_event *event)
{
	__list_del_entry(&event->link);
	/* Pairs with kdapl_event_waiting(). */
	smp_store_release(&event->link.next, NULL);
}

/* Moves the oldest event of the backlog to the ring's last place, which is free. */
void kdapl_ring_refill(struct kdapl_ring *ring)
{
	struct kdapl_event *event = list_first_entry(&ring->backlog, struct kdapl_event, link);

	*kdapl_ring_at(ring, ring->length - 1) = event->entry;
	ring_release_event(event);
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_refill);

/* Takes @event out of the backlog. Returns false if it is not there. */
bool kdapl_ring_unlink(struct kdapl_ring *ring, struct kdapl_event *event)
{
	if (!kdapl_event_waiting(event))
		return false;
	ring_release_event(event);
	ring->count--;
	ring->suspect = min(ring->suspect, ring->count);
	ring->mixed = min(ring->mixed, ring->count);
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_unlink);

static bool ring_entry_withdrawn(const struct kdapl_ring *ring, const struct kdapl_entry *entry)
{
	return entry->op == KDAPL_OP_VACATED || (entry->handle && ring->withdrawn(ring, entry));
}

static void ring_drop_oldest(struct kdapl_ring *ring)
{
	kdapl_ring_take(ring);
	ring->dropped++;
	if (ring->most_withdrawn)
		ring->most_withdrawn--;
}

static void ring_move_entry(struct kdapl_ring *ring, u32 from, u32 to)
{
	*kdapl_ring_at(ring, to) = *kdapl_ring_at(ring, from);
	*kdapl_ring_at(ring, from) = (struct kdapl_entry) { .op = KDAPL_OP_VACATED };
	ring->moves++;
}

/*
 * Returns true once neither of the two oldest entries is withdrawn. The second
 * entry matters since an upcall is told whether more will follow.
 */
bool kdapl_ring_trim(struct kdapl_ring *ring)
{
	int steps;

	for (steps = 0; ring->suspect; steps++) {
		if (steps == KDAPL_RING_STEP)
			return false;
		if (!ring_entry_withdrawn(ring, kdapl_ring_at(ring, 0))) {
			if (min(ring->suspect, ring->length) < 2 ||
			    !ring_entry_withdrawn(ring, kdapl_ring_at(ring, 1)))
				break;
			ring_move_entry(ring, 0, 1);
		}
		ring_drop_oldest(ring);
	}
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_trim);

/*
 * Returns true once no withdrawn entry takes up room. It goes from the newest
 * to the oldest, and so gathers the holes where kdapl_ring_trim() drops them.
 * Entries may be added and taken between the calls.
 */
bool kdapl_ring_sweep(struct kdapl_ring *ring)
{
	u32 position, steps = KDAPL_RING_STEP;

	if (!ring->sweeping) {
		if (!ring->unswept)
			return true;
		ring->unswept = false;
		ring->sweeping = true;
		ring->cursor = ring->first + min(ring->suspect, ring->length);
		ring->holes = 0;
	}
	for (; (position = ring->cursor - 1 - ring->first) < ring->suspect; ring->cursor--) {
		if (!steps--)
			return false;
		if (ring_entry_withdrawn(ring, kdapl_ring_at(ring, position)))
			ring->holes++;
		else if (ring->holes)
			ring_move_entry(ring, position, position + ring->holes);
	}
	ring->sweeping = !kdapl_ring_trim(ring);
	ring->sweeps += !ring->sweeping;
	if (ring->sweeping || ring->unswept)
		return false;
	ring->most_withdrawn = 0;
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_sweep);

/* Up to @most more entries have been withdrawn. A short ring is swept at once. */
void kdapl_ring_suspect(struct kdapl_ring *ring, u64 most)
{
	if (!most)
		return;
	if (!ring->suspect) {
		ring->sweeping = false;
		ring->most_withdrawn = 0;
	}
	ring->suspect = ring->count;
	ring->mixed = ring->count;
	ring->most_withdrawn = min_t(u64, ring->most_withdrawn + most, ring->count);
	ring->unswept = true;
	kdapl_ring_sweep(ring);
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_suspect);

/* Drops entries, and returns true once none is left. */
bool kdapl_ring_clear(struct kdapl_ring *ring)
{
	struct kdapl_entry entry;
	int steps;

	for (steps = 0; ring->count && steps < KDAPL_RING_STEP; steps++) {
		entry = kdapl_ring_take(ring);
		if (entry.op == KDAPL_OP_INDIRECT && !ring_entry_withdrawn(ring, &entry))
			kdapl_indirect_deliver(entry.indirect, NULL);
	}
	return !ring->count;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_clear);

/* The events that name @handle are among this many of the oldest. */
u32 kdapl_ring_reach(const struct kdapl_ring *ring, DAT_HANDLE handle)
{
	u32 reach = ring->count, least = reach - min_t(u32, reach, KDAPL_RING_STEP);
	const struct kdapl_event *event;

	list_for_each_entry_reverse(event, &ring->backlog, link) {
		if (reach == least || event->entry.handle == handle)
			return reach;
		reach--;
	}
	while (reach > least && kdapl_ring_at(ring, reach - 1)->handle != handle)
		reach--;
	return reach;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_reach);

/* An entry keeps its index in the new array, so the ring can stay in use. */
static bool ring_copy_entries(struct kdapl_ring *ring, struct kdapl_resize *resize)
{
	u32 mask = roundup_pow_of_two(resize->length) - 1, steps = KDAPL_RING_STEP;
	u32 present = min(ring->count, ring->length);

	if (!resize->begun || resize->moves != ring->moves || resize->next - ring->first > present)
		resize->next = ring->first;
	resize->begun = true;
	resize->moves = ring->moves;
	for (; resize->next != ring->first + present; resize->next++) {
		if (!steps--)
			return false;
		resize->entries[resize->next & mask] = ring->entries[resize->next & ring->mask];
	}
	swap(ring->entries, resize->entries);
	ring->mask = mask;
	return true;
}

/*
 * Returns -EAGAIN until it is done, or -EBUSY if the entries do not fit. Then
 * @resize->entries is the array that is left over.
 */
int kdapl_ring_resize(struct kdapl_ring *ring, struct kdapl_resize *resize)
{
	int steps;

	if (!resize->copied) {
		if (!kdapl_ring_sweep(ring))
			return -EAGAIN;
		if (ring->count > resize->length)
			return -EBUSY;
		resize->copied = ring_copy_entries(ring, resize);
		if (!resize->copied)
			return -EAGAIN;
	}
	for (steps = 0; ring->length < min(ring->count, resize->length); steps++) {
		if (steps == KDAPL_RING_STEP)
			return -EAGAIN;
		ring->length++;
		kdapl_ring_refill(ring);
	}
	ring->length = resize->length;
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_ring_resize);
