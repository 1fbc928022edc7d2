// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stalls by dice. Each place in the provider gets the same share of the time, so
 * one that is seldom passed stalls nearly always, and a busy one hardly ever.
 */
#include <linux/delay.h>
#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/timekeeping.h>

#include "parts.h"

#define PLACE_BITS	12

/* A stall lasts from this to 64 times as much, with each doubling as likely. */
#define SHORTEST_US	(IS_ENABLED(CONFIG_KASAN) ? 256 : 64)
#define DOUBLINGS	6

/* A place then rests for this many times as long. Queueing has few places. */
#define REST		400
#define QUEUE_REST	20

static bool random;
module_param(random, bool, 0444);
MODULE_PARM_DESC(random, "Stall at random");

static unsigned int seed;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Seed of the dice");

/* Only a report, so it takes no care not to lose a count. */
static unsigned int counts[STALL_RANDOM_POINTS];
module_param_array(counts, uint, NULL, 0444);
MODULE_PARM_DESC(counts, "Random stalls so far, for each enum stall_point");

static struct place {
	u64 rests_until;	/* in jiffies */
	atomic_t rolls;
} places[1 << PLACE_BITS];

static void pause_for(const struct stall_visit *visit, unsigned int us)
{
	ktime_t end = ktime_add_us(ktime_get(), us);

	if (stall_may_sleep(visit)) {
		usleep_range(us, us + us / 8);
		return;
	}
	/* The guests' udelay() is not calibrated. */
	while (ktime_before(ktime_get(), end))
		cpu_relax();
}

void stall_at_random(const struct stall_visit *visit)
{
	/* The offset in the page is the same wherever the provider was loaded. */
	u32 where = offset_in_page(visit->caller) * STALL_RANDOM_POINTS + visit->point;
	struct place *place = &places[hash_32(where, PLACE_BITS)];
	unsigned int us, rest;
	u32 dice;

	if (!random || time_before64(get_jiffies_64(), READ_ONCE(place->rests_until)))
		return;
	dice = jhash_2words(where, atomic_inc_return(&place->rolls), seed);
	/* Or a rare path would always stall at all of its points. */
	if (dice & 1)
		return;
	us = SHORTEST_US << (dice >> 16) % DOUBLINGS;
	us += us * (dice >> 8 & 0xff) / 256;
	rest = visit->point == STALL_QUEUE ? QUEUE_REST : REST;
	WRITE_ONCE(place->rests_until, get_jiffies_64() + usecs_to_jiffies(us * rest));
	/* A lost count does no harm. */
	data_race(counts[visit->point]++);
	pause_for(visit, us);
}
