/* Rondo: all-reduce and its family, with the right answer when processes die.
 *
 *   go build -buildmode=c-shared -o librondo.so ./capi
 *
 * Calls mean what they do in Go, and keep the same promises: see docs/collectives.md and docs/failures.md.
 *
 * Threads   Any thread may call any function, but calls that race on one group have no order.
 * Memory    Never free what Rondo returns. It is valid until the same thread calls any function here but rondo_error.
 *           A call's buffers are Rondo's until it has ended. Every other argument is read at once.
 * Errors    A bad argument is a status, never a crash. Only a pointer to memory that is not there cannot be detected.
 * fork      A child loses Rondo's sockets, so it cannot hide its parent's death, and its calls give RONDO_ERR_FORKED.
 *           A process that forks its workers must therefore load the library after the fork, with dlopen.
 */
#ifndef RONDO_H
#define RONDO_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this header, for rondo_join. A later library serves programs built with an earlier one. */
#define RONDO_VERSION 1

typedef int32_t rondo_status;
enum {
	RONDO_OK = 0,
	RONDO_PENDING = 1,     /* The call is still open: give result.handle to rondo_wait. */
	RONDO_WANTS_STATE = 2, /* Only from rondo_sync: call rondo_give_state, and then rondo_wait. */

	/* After these the group still works, and the call's input is intact. */
	RONDO_ERR_INVALID = -1,   /* An argument or a setting was bad, here or on another member. */
	RONDO_ERR_MISMATCH = -2,  /* The members made different calls. */
	RONDO_ERR_ROOT_LOST = -3, /* The root died or left. */
	RONDO_ERR_RESIZED = -4,   /* The call cannot be made with the members that remain. */
	RONDO_ERR_TIMEOUT = -5,   /* Some member's timeout_ms passed. */
	RONDO_ERR_CANCELED = -6,  /* Some member called rondo_cancel. */

	/* After these this process is out of the group. */
	RONDO_ERR_EVICTED = -7,   /* The job went on without it. */
	RONDO_ERR_NO_QUORUM = -8, /* It lost touch with too many others. */
	RONDO_ERR_CLOSED = -9,    /* It has left. */
	RONDO_ERR_FORKED = -10,   /* It is a forked child. */

	RONDO_ERR_OTHER = -11 /* Anything else, such as a job that did not form, or a Go member's Interrupt. */
};

/* Returns the cause and remedy of this thread's last call if that failed, and otherwise "". */
const char *rondo_error(void);

/* Groups and open calls are numbers that are never used twice, and never 0. */
typedef uint64_t rondo_group;
typedef uint64_t rondo_handle;

/* An ID is a member's number for life. A founder's is its first rank. */
typedef struct {
	const int32_t *ids;
	size_t count;
} rondo_ids;

/* count is in elements, of up to 1 TiB in all. data is aligned for them, and may be NULL if count is 0. */
typedef struct {
	void *data;
	size_t count;
} rondo_buffer;

/* What a call tells. Fields that do not apply are zero. */
typedef struct {
	rondo_handle handle;         /* Of a call that is still open. */
	rondo_group group;           /* From rondo_join, rondo_split or rondo_new_group. */
	uint64_t epoch;              /* Names the membership that the call ended in. */
	rondo_ids contributors;      /* Whose input is in the result, in rank order. For RONDO_RECV_ANY, the sender. */
	rondo_ids lost;              /* Who has died since the group's previous call. */
	rondo_ids joined;            /* Whom rondo_sync has admitted. */
	rondo_ids subjects;          /* Whom an error is about. */
	const rondo_buffer *entries; /* What a gather or an all-to-all has brought from each rank. */
	size_t entry_count;
	rondo_buffer state; /* What a joiner has received, in bytes. */
} rondo_result;

/* Functions that wait take wait_ms, which is one of these or a time. If the call has not ended by then, they return
 * RONDO_PENDING and it goes on in the background. result may be NULL only with RONDO_BLOCK. */
#define RONDO_BLOCK (-1)
#define RONDO_BACKGROUND 0

/* Waits for an open call, and returns what its function would have. Once the call has ended, the handle is spent. */
rondo_status rondo_wait(rondo_handle handle, int64_t wait_ms, rondo_result *result);

/* Asks that an open call fail on every member. It must still be waited for, and may still succeed. */
rondo_status rondo_cancel(rondo_handle handle);

/* Joins the job that the environment describes, or runs alone if there is none, and gives the group of all members.
 * version is RONDO_VERSION. settings is NULL, or "NAME=value" strings that end with NULL and override the environment. */
rondo_status rondo_join(int32_t version, const char *const *settings, int64_t wait_ms, rondo_result *result);

/* Leaves a group, and returns once the others no longer need this member. Calls that are still open fail on every
 * member. Leaving the group from rondo_join leaves the job and all its groups. */
rondo_status rondo_leave(rondo_group group);

/* Leaves the job as if by a crash: the others redo this member's open calls without it. Any of its groups will do. */
rondo_status rondo_fail(rondo_group group);

/* Gives this member's rank and all members' IDs in rank order; either pointer may be NULL. They change alike on every
 * member, and only when a call ends that leaves none open. A joiner has rank -1 and no members before rondo_sync. */
rondo_status rondo_members(rondo_group group, int32_t *rank, rondo_ids *members);

/* Every member calls it. Those that give the same colour form a group, ranked by key. A negative colour gives group 0. */
rondo_status rondo_split(rondo_group group, int32_t colour, int32_t key, int64_t wait_ms, rondo_result *result);

/* Makes a group that only its members call for. All give the same name and IDs, whose order sets their ranks. */
rondo_status rondo_new_group(rondo_group group, const char *name, rondo_ids members, int64_t wait_ms, rondo_result *result);

/* Admits waiting joiners, and hands them the bytes of one member's state. It is a joiner's first call. With state NULL
 * it returns RONDO_WANTS_STATE if it needs this member's, so that a costly state is encoded only then. */
rondo_status rondo_sync(rondo_group world, const rondo_buffer *state, int64_t wait_ms, rondo_result *result);

/* Answers RONDO_WANTS_STATE. The bytes are Rondo's until the call has ended. */
rondo_status rondo_give_state(rondo_handle handle, rondo_buffer state);

/* The kinds of call, and the fields that each uses besides type. */
enum {
	RONDO_ALL_REDUCE = 1,       /* dst, src, op. dst may be src. */
	RONDO_ALL_REDUCE_FUSED = 2, /* srcs, op. Each is reduced in place. */
	RONDO_REDUCE = 3,           /* dst at the root, src, op, root */
	RONDO_SCAN = 4,             /* dst, src, op */
	RONDO_EXCLUSIVE_SCAN = 5,   /* dst, src, op */
	RONDO_BARRIER = 6,          /* Not even type. */
	RONDO_BROADCAST = 7,        /* dst, root */
	RONDO_ALL_GATHER = 8,       /* dsts, src */
	RONDO_GATHER = 9,           /* dsts at the root, src, root */
	RONDO_ALL_TO_ALL = 10,      /* dsts, srcs */
	RONDO_SCATTER = 11,         /* dst, src at the root, root. Each piece is as long as that member's dst. */
	RONDO_REDUCE_SCATTER = 12,  /* dst, src, op. The result is cut as RONDO_SCATTER cuts. */
	RONDO_SEND = 13,            /* src, peer, tag */
	RONDO_RECV = 14,            /* dst, peer, tag */
	RONDO_RECV_ANY = 15         /* dst, tag */
};

/* The types of element. */
enum {
	RONDO_BOOL = 1, RONDO_INT8, RONDO_INT16, RONDO_INT32, RONDO_INT64,
	RONDO_UINT8, RONDO_UINT16, RONDO_UINT32, RONDO_UINT64,
	RONDO_FLOAT16, RONDO_BFLOAT16, RONDO_FLOAT32, RONDO_FLOAT64
};

/* The ops. */
enum { RONDO_SUM = 1, RONDO_PROD, RONDO_MIN, RONDO_MAX, RONDO_MEAN, RONDO_AND, RONDO_OR, RONDO_XOR };

/* The flags of a call, which may be combined with |. */
enum {
	RONDO_REQUIRE_ALL = 1,  /* Fail with RONDO_ERR_RESIZED rather than leave out a member that has just gone. */
	RONDO_BY_ID = 2,        /* root and peer are IDs, not ranks. */
	RONDO_EQUAL_LENGTHS = 4 /* Every member's part has the same length, which saves a round. */
};

/* One call. Leave the fields that it does not use zero. */
typedef struct {
	int32_t kind, type, op;
	int32_t root, peer;
	int32_t tag;      /* From 0 to 32,767. */
	int32_t compress; /* RONDO_FLOAT16, RONDO_BFLOAT16 or RONDO_INT8: how an all-reduce of RONDO_FLOAT32 travels. */
	int32_t size;     /* If set, the call fails with RONDO_ERR_RESIZED unless the group has so many members. */
	uint32_t flags;
	int64_t timeout_ms; /* If set, the call fails on every member after this time. */
	const char *name;   /* Calls with different names do not match. */
	rondo_buffer dst, src;
	/* dsts has room for what each rank sends. What does not fit, or everything if dsts is NULL, arrives in Rondo's
	 * memory. Either way result.entries says where it is and how long. */
	const rondo_buffer *dsts, *srcs;
	size_t dst_count, src_count;
} rondo_call;

/* Makes a call. A bad type, op or buffer fails it on every member, so that they stay in step. */
rondo_status rondo_run(rondo_group group, const rondo_call *call, int64_t wait_ms, rondo_result *result);

#ifdef __cplusplus
}
#endif

#endif
