/* What the library's C and Go halves share. */
#pragma once

#include <stdlib.h>

#include "rondo.h"

/* A thread's memory for what its last call has returned. Go allocates data, and the thread's end frees it. */
typedef struct {
	void *data;
	size_t capacity;
	const char *error;
} scratch;

void rondo_note_socket(int fd);
