/* Misuses every entry point in a job of two, and checks that the job still works. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rondo.h"

#define CHECK(condition) \
	if (!(condition)) { \
		printf("line %d: %s; the last error is \"%s\"\n", __LINE__, #condition, rondo_error()); \
		exit(1); \
	}
#define REFUSED(call, text) CHECK((call) == RONDO_ERR_INVALID && strstr(rondo_error(), text))

static rondo_group world;
static int32_t rank;
static double data[4] = {1, 1, 1, 1};
static const rondo_call sum = {.kind = RONDO_ALL_REDUCE, .type = RONDO_FLOAT64, .op = RONDO_SUM, .dst = {data, 4}, .src = {data, 4}};

static void bad_joins(void) {
	rondo_result r;
	REFUSED(rondo_join(RONDO_VERSION + 1, NULL, RONDO_BLOCK, &r), "newer library");
	REFUSED(rondo_join(RONDO_VERSION, NULL, RONDO_BLOCK, NULL), "result is NULL");
	REFUSED(rondo_join(RONDO_VERSION, (const char *[]){"tcp", NULL}, RONDO_BLOCK, &r), "NAME=value");
	REFUSED(rondo_join(RONDO_VERSION, (const char *[]){"RONDO_TRANSPORT=pigeon", NULL}, RONDO_BLOCK, &r), "pigeon");
}

static void local_mistakes(void) {
	rondo_result r;
	REFUSED(rondo_run(0, &sum, RONDO_BLOCK, &r), "no group");
	REFUSED(rondo_run(world, NULL, RONDO_BLOCK, &r), "NULL");
	REFUSED(rondo_run(world, &(rondo_call){.kind = 99}, RONDO_BLOCK, NULL), "kind 99");
	REFUSED(rondo_run(world, &sum, -2, &r), "wait_ms");
	REFUSED(rondo_run(world, &sum, RONDO_BACKGROUND, NULL), "result is NULL");
	REFUSED(rondo_wait(12345, RONDO_BLOCK, &r), "no open call");
	REFUSED(rondo_cancel(0), "no open call");
	REFUSED(rondo_give_state(7, (rondo_buffer){0}), "no open call");
	REFUSED(rondo_leave(UINT64_MAX), "no group");
	REFUSED(rondo_fail(0), "no group");
	REFUSED(rondo_members(99, NULL, NULL), "no group");
	REFUSED(rondo_sync(world, NULL, RONDO_BLOCK, NULL), "both NULL");
	REFUSED(rondo_new_group(world, NULL, (rondo_ids){NULL, 2}, RONDO_BLOCK, &r), "members is NULL");
	REFUSED(rondo_new_group(world, "", (rondo_ids){&rank, SIZE_MAX}, RONDO_BLOCK, &r), "may have up to");
	REFUSED(rondo_new_group(world, "", (rondo_ids){(int32_t[]){-5}, 1}, RONDO_BLOCK, &r), "never been a member");
}

/* Only rank 1 spoils the call, and both must be told. */
#define SPOILED(change, text) \
	{ \
		rondo_call call = sum; \
		if (rank == 1) { \
			change; \
		} \
		REFUSED(rondo_run(world, &call, RONDO_BLOCK, NULL), text); \
	}

static void shared_mistakes(void) {
	static char long_name[5000];
	memset(long_name, 'x', sizeof long_name - 1);
	SPOILED(call.type = 0, "no element type");
	SPOILED(call.type = 256 + RONDO_FLOAT64, "no element type");
	SPOILED(call.op = -1, "no op");
	SPOILED(call.op = RONDO_XOR, "does not apply");
	SPOILED(call.compress = 77, "no element type");
	SPOILED(call.flags = 1 << 20, "flags");
	SPOILED(call.timeout_ms = INT64_MIN, "timeout_ms");
	SPOILED(call.name = long_name, "too long");
	SPOILED(call.src.data = NULL, "NULL");
	SPOILED(call.src.count = SIZE_MAX / 4, "1 TiB");
	SPOILED(call.dst.data = (char *)data + 1, "not aligned");
	SPOILED(call.dst.count = 3, "equally long");
	SPOILED(call.src_count = 2, "srcs is NULL");
}

/* Every kind gets nothing but a type and an op, and then wild numbers too. */
static void every_kind(void) {
	for (int kind = RONDO_ALL_REDUCE; kind < RONDO_SEND; kind++) {
		rondo_call call = {.kind = kind, .type = RONDO_INT32, .op = RONDO_SUM};
		CHECK(rondo_run(world, &call, RONDO_BLOCK, NULL) == (kind == RONDO_ALL_TO_ALL ? RONDO_ERR_INVALID : RONDO_OK));
		call = (rondo_call){.kind = kind, .type = -1, .root = INT32_MIN, .dst_count = SIZE_MAX, .src_count = SIZE_MAX};
		CHECK(rondo_run(world, &call, RONDO_BLOCK, NULL) == RONDO_ERR_INVALID);
	}
}

static void *gather_in_the_background(void *unused) {
	int64_t own[3] = {rank, rank, rank}, room[2][2];
	rondo_buffer dsts[] = {{room[0], 2}, {room[1], 2}};
	rondo_call call = {.kind = RONDO_ALL_GATHER, .type = RONDO_INT64, .src = {own, 1 + 2 * rank}, .dsts = dsts, .dst_count = 2};
	rondo_result r;
	memset(&r, 0xc0, sizeof r);
	rondo_status status = rondo_run(world, &call, RONDO_BACKGROUND, &r);
	rondo_handle handle = r.handle;
	while (status == RONDO_PENDING) {
		status = rondo_wait(r.handle, 1, &r);
	}
	CHECK(status == RONDO_OK && !*rondo_error() && r.entry_count == 2);
	CHECK(r.entries[0].data == room[0] && r.entries[0].count == 1 && room[0][0] == 0);
	CHECK(r.entries[1].data != room[1] && r.entries[1].count == 3 && ((int64_t *)r.entries[1].data)[2] == 1);
	REFUSED(rondo_wait(handle, RONDO_BLOCK, &r), "spent");
	return unused;
}

static void forked_child(void) {
	int status;
	if (fork() == 0) {
		_exit(rondo_run(world, &sum, RONDO_BLOCK, NULL) != RONDO_ERR_FORKED || rondo_leave(world) != RONDO_ERR_FORKED);
	}
	CHECK(wait(&status) > 0 && status == 0);
}

int main(void) {
	rondo_result r;
	pthread_t thread;
	bad_joins();
	CHECK(rondo_join(RONDO_VERSION, NULL, RONDO_BLOCK, &r) == RONDO_OK);
	world = r.group;
	CHECK(rondo_members(world, &rank, NULL) == RONDO_OK);
	local_mistakes();
	shared_mistakes();
	every_kind();
	CHECK(pthread_create(&thread, NULL, gather_in_the_background, NULL) == 0 && pthread_join(thread, NULL) == 0);
	forked_child();
	CHECK(rondo_sync(world, &(rondo_buffer){0}, INT64_MAX, &r) == RONDO_OK && r.joined.count == 0);
	CHECK(rondo_run(world, &sum, RONDO_BLOCK, &r) == RONDO_OK && data[3] == 2 && r.contributors.ids[1] == 1);
	CHECK(rondo_leave(world) == RONDO_OK);
	CHECK(rondo_run(world, &sum, RONDO_BLOCK, &r) == RONDO_ERR_CLOSED);
	puts("passed");
	return 0;
}
