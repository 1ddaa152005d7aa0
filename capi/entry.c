//go:build cgo

/* The entry points. Each keeps a forked child out of Go, whose threads exist only in the parent. */
#include <pthread.h>
#include <unistd.h>

#include "_cgo_export.h"

extern char **environ;

static pid_t loader;
static pthread_key_t at_thread_end;
static __thread scratch own;

static void free_scratch(void *s) {
	free(((scratch *)s)->data);
	*(scratch *)s = (scratch){0};
}

__attribute__((constructor)) static void on_load(void) {
	loader = getpid();
	pthread_key_create(&at_thread_end, free_scratch);
}

static int may_enter(void) {
	if (getpid() != loader) {
		own.error = "rondo: this process was forked from one that had loaded Rondo, and cannot call it: "
			    "leave calls to the parent, fork before loading, or start the child with exec (Python's \"spawn\")";
		return 0;
	}
	own.error = NULL;
	pthread_setspecific(at_thread_end, &own);
	return 1;
}

#define ENTER(function, ...) (may_enter() ? function(&own, __VA_ARGS__) : RONDO_ERR_FORKED)

const char *rondo_error(void) { return own.error ? own.error : ""; }

rondo_status rondo_wait(rondo_handle handle, int64_t wait_ms, rondo_result *result) {
	return ENTER(rondoGoWait, handle, wait_ms, result);
}

rondo_status rondo_cancel(rondo_handle handle) { return ENTER(rondoGoCancel, handle); }

/* Go's copy of the environment is as old as the library's loading, so this passes the present one. */
rondo_status rondo_join(int32_t version, const char *const *settings, int64_t wait_ms, rondo_result *result) {
	return ENTER(rondoGoJoin, version, environ, (char **)settings, wait_ms, result);
}

rondo_status rondo_leave(rondo_group group) { return ENTER(rondoGoLeave, group); }

rondo_status rondo_fail(rondo_group group) { return ENTER(rondoGoFail, group); }

rondo_status rondo_members(rondo_group group, int32_t *rank, rondo_ids *members) {
	return ENTER(rondoGoMembers, group, rank, members);
}

rondo_status rondo_split(rondo_group group, int32_t colour, int32_t key, int64_t wait_ms, rondo_result *result) {
	return ENTER(rondoGoSplit, group, colour, key, wait_ms, result);
}

rondo_status rondo_new_group(rondo_group group, const char *name, rondo_ids members, int64_t wait_ms, rondo_result *result) {
	return ENTER(rondoGoNewGroup, group, (char *)name, members, wait_ms, result);
}

rondo_status rondo_sync(rondo_group world, const rondo_buffer *state, int64_t wait_ms, rondo_result *result) {
	return ENTER(rondoGoSync, world, (rondo_buffer *)state, wait_ms, result);
}

rondo_status rondo_give_state(rondo_handle handle, rondo_buffer state) { return ENTER(rondoGoGiveState, handle, state); }

rondo_status rondo_run(rondo_group group, const rondo_call *call, int64_t wait_ms, rondo_result *result) {
	return ENTER(rondoGoRun, group, (rondo_call *)call, wait_ms, result);
}
