// SPDX-License-Identifier: GPL-2.0-only
/*
 * The server rejects the first request and accepts two more. On each of those
 * connections both sides read, write and send; the client ends the first and
 * the server the second. Every point that holds is printed.
 */
#include "scenario.h"

/* Above 65535, so both sides must fold it into the same port. */
#define QUALIFIER	70000
#define PATIENCE	6000
#define TIMEOUT_US	30000000

/* siw can fail a longer message if the peer closes the moment it has it. */
#define FAREWELL_SIZE	16

/* uDAPL takes the first four bytes of reject data for a header of its own. */
#define REJECT_PADDING	"...."
#define REJECT_TEXT	"not this time"

/* Both sides run on one machine, so this needs no byte order. */
struct greeting {
	char text[24];
	DAT_UINT64 memory;
	DAT_UINT32 key;
	DAT_UINT32 round;
};

enum content { MESSAGE, FOR_READ, FOR_WRITE };

static const DAT_DTO_COOKIE no_cookie;

static bool check(bool holds, int line, const char *what)
{
	if (!holds)
		say("FAILED at line %d: %s\n", line, what);
	return holds;
}

static bool check_call(DAT_RETURN ret, int line, const char *what)
{
	if (ret != DAT_SUCCESS)
		say("FAILED at line %d with %#x: %s\n", line, ret, what);
	return ret == DAT_SUCCESS;
}

#define HOLDS(condition)	check(condition, __LINE__, #condition)
#define WORKS(call)		check_call(call, __LINE__, #call)

static bool tick(const char *point)
{
	say("passed: %s\n", point);
	return true;
}

static char pattern(int index, enum content content, bool from_server, int round)
{
	return index % 251 + index / 251 + 7 * content + 31 * from_server + 67 * round;
}

static void fill(struct side *side, char *data, int size, enum content content, int round)
{
	int i;

	for (i = 0; i < size; i++)
		data[i] = pattern(i, content, side->is_server, round);
}

static bool is_peers(struct side *side, char *data, int size, enum content content, int round)
{
	int i;

	for (i = 0; i < size; i++)
		if (data[i] != pattern(i, content, !side->is_server, round))
			return false;
	return true;
}

static bool await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number, DAT_EVENT *event)
{
	int tries;

	for (tries = 0; dat_evd_dequeue(evd, event) != DAT_SUCCESS; tries++) {
		if (tries == PATIENCE) {
			say("FAILED: event %#x never came\n", number);
			return false;
		}
		sleep_10ms();
	}
	if (event->event_number != number)
		say("FAILED: event %#x came in place of %#x\n", event->event_number, number);
	return event->event_number == number;
}

static bool completes(DAT_EVD_HANDLE evd, DAT_SEG_LENGTH length)
{
	DAT_EVENT event;
	DAT_DTO_COMPLETION_EVENT_DATA *dto = &event.event_data.dto_completion_event_data;

	return await(evd, DAT_DTO_COMPLETION_EVENT, &event) &&
	       HOLDS(dto->status == DAT_DTO_SUCCESS) && HOLDS(dto->transfered_length == length);
}

static DAT_LMR_TRIPLET local(struct side *side, char *data, DAT_SEG_LENGTH length)
{
	return (DAT_LMR_TRIPLET) { (unsigned long)data, length, side->lmr_context };
}

static DAT_RMR_TRIPLET remote(const struct greeting *peer, size_t offset)
{
	return (DAT_RMR_TRIPLET) { peer->memory + offset, RDMA_SIZE, peer->key };
}

static bool post_recv(struct side *side, int slot)
{
	DAT_LMR_TRIPLET segment = local(side, side->memory->incoming[slot], MESSAGE_SIZE);

	return WORKS(dat_ep_post_recv(side->ep, 1, &segment, no_cookie, 0));
}

static bool post_send(struct side *side, int size, int round, DAT_COMPLETION_FLAGS flags)
{
	DAT_LMR_TRIPLET segment = local(side, side->memory->outgoing, size);

	fill(side, side->memory->outgoing, size, MESSAGE, round);
	return WORKS(dat_ep_post_send(side->ep, 1, &segment, no_cookie, flags));
}

static bool receive(struct side *side, int slot, int size, int round)
{
	return completes(side->recv_evd, size) &&
	       HOLDS(is_peers(side, side->memory->incoming[slot], size, MESSAGE, round));
}

static struct greeting greeting(struct side *side, int round)
{
	struct greeting hello = {
		.memory = (unsigned long)side->memory,
		.key = side->rmr_context,
		.round = round,
	};

	memcpy(hello.text, side->is_server ? "from the server" : "from the client", 16);
	return hello;
}

static bool take_greeting(struct side *side, const void *data, size_t size, int round,
			  struct greeting *peer)
{
	if (!HOLDS(size >= sizeof(*peer)))
		return false;

	memcpy(peer, data, sizeof(*peer));
	return HOLDS(!memcmp(peer->text, side->is_server ? "from the client" : "from the server",
			     16)) && HOLDS(peer->round == round);
}

static bool create_ep(struct side *side)
{
	return WORKS(dat_ep_create(side->ia, side->pz, side->recv_evd, side->request_evd,
				   side->connect_evd, NULL, &side->ep));
}

static bool request_connection(struct side *side, int round)
{
	struct greeting hello = greeting(side, round);
	static DAT_IA_ATTR ia;

	return WORKS(dat_ia_query(side->ia, NULL, DAT_IA_FIELD_ALL, &ia, 0, NULL)) &&
	       WORKS(dat_ep_connect(side->ep, ia.ia_address_ptr, QUALIFIER, TIMEOUT_US,
				    sizeof(hello), &hello, DAT_QOS_BEST_EFFORT,
				    DAT_CONNECT_DEFAULT_FLAG));
}

static bool await_request(struct side *side, int round, struct greeting *peer, DAT_CR_HANDLE *cr)
{
	DAT_CR_PARAM request;
	DAT_EVENT event;

	if (!await(side->cr_evd, DAT_CONNECTION_REQUEST_EVENT, &event))
		return false;

	*cr = event.event_data.cr_arrival_event_data.cr_handle;
	return HOLDS(event.event_data.cr_arrival_event_data.conn_qual == QUALIFIER) &&
	       WORKS(dat_cr_query(*cr, DAT_CR_FIELD_ALL, &request)) &&
	       take_greeting(side, request.private_data, request.private_data_size, round, peer);
}

static bool reject(struct side *side)
{
	char *data = side->is_kernel ? REJECT_PADDING REJECT_TEXT : REJECT_TEXT;
	struct greeting peer;
	DAT_CR_HANDLE cr;

	return await_request(side, 0, &peer, &cr) &&
	       WORKS(dat_cr_reject(cr, strlen(data) + 1, data));
}

static bool be_rejected(struct side *side)
{
	DAT_EVENT event;
	DAT_CONNECTION_EVENT_DATA *answer = &event.event_data.connect_event_data;

	if (!create_ep(side) || !request_connection(side, 0))
		return false;

	/* On iWARP, uDAPL cannot tell who rejected it. */
	if (side->iwarp && !side->is_kernel)
		return await(side->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED, &event) &&
		       WORKS(dat_ep_free(side->ep));

	return await(side->connect_evd, DAT_CONNECTION_EVENT_PEER_REJECTED, &event) &&
	       HOLDS(answer->private_data_size >= sizeof(REJECT_TEXT)) &&
	       HOLDS(!memcmp(answer->private_data, REJECT_TEXT, sizeof(REJECT_TEXT))) &&
	       WORKS(dat_ep_free(side->ep));
}

static bool establish(struct side *side, int round, struct greeting *peer)
{
	struct greeting hello = greeting(side, round);
	DAT_CONNECTION_EVENT_DATA *answer;
	DAT_CR_HANDLE cr;
	DAT_EVENT event;

	if (side->is_server)
		return await_request(side, round, peer, &cr) &&
		       WORKS(dat_cr_accept(cr, side->ep, sizeof(hello), &hello)) &&
		       await(side->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED, &event);

	answer = &event.event_data.connect_event_data;
	return request_connection(side, round) &&
	       await(side->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED, &event) &&
	       take_greeting(side, answer->private_data, answer->private_data_size, round, peer);
}

static bool read_peer(struct side *side, int round, const struct greeting *peer)
{
	DAT_RMR_TRIPLET from = remote(peer, offsetof(struct memory, source));
	DAT_LMR_TRIPLET to = local(side, side->memory->read_sink, RDMA_SIZE);

	return WORKS(dat_ep_post_rdma_read(side->ep, 1, &to, no_cookie, &from, 0)) &&
	       completes(side->request_evd, RDMA_SIZE) &&
	       HOLDS(is_peers(side, side->memory->read_sink, RDMA_SIZE, FOR_READ, round));
}

static bool write_peer(struct side *side, int round, const struct greeting *peer)
{
	DAT_RMR_TRIPLET to = remote(peer, offsetof(struct memory, write_sink));
	DAT_LMR_TRIPLET from = local(side, side->memory->read_sink, RDMA_SIZE);

	fill(side, side->memory->read_sink, RDMA_SIZE, FOR_WRITE, round);
	return WORKS(dat_ep_post_rdma_write(side->ep, 1, &from, no_cookie, &to, 0)) &&
	       completes(side->request_evd, RDMA_SIZE);
}

/* Reads, writes, and then hands the turn to the peer with a Send. */
static bool take_turn(struct side *side, int round, const struct greeting *peer)
{
	return read_peer(side, round, peer) && tick("RDMA Read") &&
	       write_peer(side, round, peer) && post_send(side, MESSAGE_SIZE, round, 0) &&
	       completes(side->request_evd, MESSAGE_SIZE);
}

static bool sit_out_turn(struct side *side, int round)
{
	return receive(side, 0, MESSAGE_SIZE, round) && tick("Send") &&
	       HOLDS(is_peers(side, side->memory->write_sink, RDMA_SIZE, FOR_WRITE, round)) &&
	       tick("RDMA Write");
}

/* The closer waits for a last message, which says that the peer has finished. */
static bool finish(struct side *side, int round, bool closes)
{
	DAT_EVENT event;

	if (closes) {
		if (!receive(side, 1, FAREWELL_SIZE, round + 2) ||
		    !WORKS(dat_ep_disconnect(side->ep, DAT_CLOSE_GRACEFUL_FLAG)))
			return false;
	} else if (!post_send(side, FAREWELL_SIZE, round + 2, DAT_COMPLETION_SUPPRESS_FLAG)) {
		return false;
	}

	return await(side->connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED, &event) &&
	       tick(closes ? "disconnect by this side" : "disconnect by the peer");
}

/* siw can overlook a message right behind its accept, and only kDAPL follows up. */
static void let_accept_finish(struct side *side)
{
	int i;

	for (i = 0; i < 100 && side->iwarp && !side->is_kernel && !side->is_server; i++)
		sleep_10ms();
}

static bool converse(struct side *side, int round)
{
	bool closes = side->is_server == (round == 2);
	struct greeting peer;
	DAT_EVENT event;
	bool ok;

	fill(side, side->memory->source, RDMA_SIZE, FOR_READ, round);
	if (!create_ep(side) || !post_recv(side, 0) || (closes && !post_recv(side, 1)) ||
	    !establish(side, round, &peer))
		return false;
	tick("connect and accept, with private data");
	let_accept_finish(side);

	/* The client goes first, as iWARP demands. */
	if (side->is_server)
		ok = sit_out_turn(side, round) && take_turn(side, round, &peer);
	else
		ok = take_turn(side, round, &peer) && sit_out_turn(side, round);
	if (!ok || !finish(side, round, closes))
		return false;

	/* The last Send may have been flushed. */
	while (dat_evd_dequeue(side->request_evd, &event) == DAT_SUCCESS)
		;
	return WORKS(dat_ep_free(side->ep));
}

static bool play(struct side *side)
{
	DAT_PSP_HANDLE psp;

	if (!WORKS(dat_pz_create(side->ia, &side->pz)) ||
	    !WORKS(register_memory(side)) ||
	    !WORKS(create_evd(side, DAT_EVD_CR_FLAG, &side->cr_evd)) ||
	    !WORKS(create_evd(side, DAT_EVD_CONNECTION_FLAG, &side->connect_evd)) ||
	    !WORKS(create_evd(side, DAT_EVD_DTO_FLAG, &side->recv_evd)) ||
	    !WORKS(create_evd(side, DAT_EVD_DTO_FLAG, &side->request_evd)))
		return false;

	if (side->is_server &&
	    !WORKS(dat_psp_create(side->ia, QUALIFIER, side->cr_evd, DAT_PSP_CONSUMER_FLAG, &psp)))
		return false;

	return (side->is_server ? reject(side) : be_rejected(side)) && tick("reject") &&
	       converse(side, 1) && converse(side, 2);
}

bool run_scenario(struct side *side)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	bool ok;

	if (!WORKS(dat_ia_openv(side->adapter, 8, &async_evd, &side->ia, DAT_VERSION_MAJOR,
				DAT_VERSION_MINOR, DAT_FALSE)))
		return false;

	ok = play(side);
	return WORKS(dat_ia_close(side->ia, DAT_CLOSE_ABRUPT_FLAG)) && ok;
}
