//go:build cgo

/* Takes Rondo's sockets away from a forked child; package forks says why.
 *
 * The table has the inode of the socket that Rondo last opened under each descriptor. Nothing is ever removed from it:
 * a descriptor that the host has since reused has another inode, and is left alone. */
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bridge.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ino_t *inodes;
static int room;

/* Returns 0 for anything but a socket. */
static ino_t socket_inode(int fd) {
	struct stat s;
	return fstat(fd, &s) == 0 && S_ISSOCK(s.st_mode) ? s.st_ino : 0;
}

static void grow(int to) {
	ino_t *grown = realloc(inodes, to * sizeof *inodes);
	if (grown) {
		memset(grown + room, 0, (to - room) * sizeof *inodes);
		inodes = grown;
		room = to;
	}
}

void rondo_note_socket(int fd) {
	pthread_mutex_lock(&lock);
	if (fd >= room) {
		grow(2 * fd + 1);
	}
	if (fd < room) {
		inodes[fd] = socket_inode(fd);
	}
	pthread_mutex_unlock(&lock);
}

static void lock_table(void) { pthread_mutex_lock(&lock); }

static void unlock_table(void) { pthread_mutex_unlock(&lock); }

/* The child has no Go threads to miss the descriptors, so it can simply close them. */
static void close_sockets(void) {
	for (int fd = 0; fd < room; fd++) {
		if (inodes[fd] != 0 && inodes[fd] == socket_inode(fd)) {
			close(fd);
		}
	}
	unlock_table();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock_table, unlock_table, close_sockets); }
