// SPDX-License-Identifier: GPL-2.0-only
/* The uDAPL side of the scenario. */
#include <unistd.h>

#include "scenario.h"

DAT_RETURN create_evd(struct side *side, DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd)
{
	return dat_evd_create(side->ia, 32, DAT_HANDLE_NULL, flags, evd);
}

DAT_RETURN register_memory(struct side *side)
{
	DAT_REGION_DESCRIPTION region = { .for_va = side->memory };

	return dat_lmr_create(side->ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof(*side->memory),
			      side->pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &side->lmr,
			      &side->lmr_context, &side->rmr_context, NULL, NULL);
}

void sleep_10ms(void)
{
	usleep(10000);
}

int main(int argc, char **argv)
{
	static struct memory memory;
	struct side side = { .memory = &memory };

	if (argc != 4) {
		fprintf(stderr, "usage: %s ADAPTER {server|client} {rxe|siw}\n", argv[0]);
		return 2;
	}

	setlinebuf(stdout);
	side.adapter = argv[1];
	side.is_server = !strcmp(argv[2], "server");
	side.iwarp = !strcmp(argv[3], "siw");
	return !run_scenario(&side);
}
