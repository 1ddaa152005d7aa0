/* Times an MPI collective on float32 as "rondo bench --json" does, and prints
 * the same fields, one line for each size.
 *
 * usage: mpi COLLECTIVE BYTES:WARMUP:ITERATIONS...
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks, count, piece;
static float *src, *dst;

static void all_reduce(void) { MPI_Allreduce(src, dst, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }
static void all_reduce_in_place(void) { MPI_Allreduce(MPI_IN_PLACE, src, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }
static void broadcast(void) { MPI_Bcast(rank == 0 ? src : dst, count, MPI_FLOAT, 0, MPI_COMM_WORLD); }
static void all_gather(void) { MPI_Allgather(src, piece, MPI_FLOAT, dst, piece, MPI_FLOAT, MPI_COMM_WORLD); }
static void all_to_all(void) { MPI_Alltoall(src, piece, MPI_FLOAT, dst, piece, MPI_FLOAT, MPI_COMM_WORLD); }
static void reduce_scatter(void) { MPI_Reduce_scatter_block(src, dst, piece, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }

/* measure returns the mean time of a call on the slowest rank, in microseconds. */
static double measure(void (*call)(void), int warmup, int iterations) {
	for (int i = 0; i < count; i++) {
		src[i] = (float)(rank + 1);
		dst[i] = 0;
	}
	for (int i = 0; i < warmup; i++) call();
	MPI_Barrier(MPI_COMM_WORLD);
	double time = MPI_Wtime();
	for (int i = 0; i < iterations; i++) call();
	time = (MPI_Wtime() - time) / iterations * 1e6;
	MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return time;
}

/* report times one size. Its buffers are never freed, since freeing them would
 * raise malloc's thresholds and so change the figures of the next size. */
static void report(void (*call)(void), const char *argument) {
	long bytes;
	int warmup, iterations;
	if (sscanf(argument, "%ld:%d:%d", &bytes, &warmup, &iterations) != 3) MPI_Abort(MPI_COMM_WORLD, 2);
	count = (int)(bytes / sizeof(float));
	piece = count / ranks;
	src = malloc(count * sizeof(float));
	dst = malloc(count * sizeof(float));
	if (src == NULL || dst == NULL) MPI_Abort(MPI_COMM_WORLD, 1);

	double out_of_place = measure(call, warmup, iterations), in_place = 0;
	if (call == all_reduce) {
		for (int i = 0; i < count; i++) {
			if (dst[i] != (float)(ranks * (ranks + 1) / 2)) MPI_Abort(MPI_COMM_WORLD, 1);
		}
		in_place = measure(all_reduce_in_place, warmup, iterations);
	}
	if (rank == 0) printf("{\"out_of_place\":{\"time_us\":%f},\"in_place\":{\"time_us\":%f}}\n", out_of_place, in_place);
}

int main(int argc, char **argv) {
	static const struct {
		const char *name;
		void (*call)(void);
	} calls[] = {
		{"all-reduce", all_reduce}, {"broadcast", broadcast},           {"all-gather", all_gather},
		{"all-to-all", all_to_all}, {"reduce-scatter", reduce_scatter},
	};
	void (*call)(void) = NULL;
	for (size_t i = 0; argc > 2 && i < sizeof calls / sizeof *calls; i++) {
		if (strcmp(argv[1], calls[i].name) == 0) call = calls[i].call;
	}
	if (call == NULL) {
		fprintf(stderr, "usage: mpi COLLECTIVE BYTES:WARMUP:ITERATIONS...\n");
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 2; i < argc; i++) report(call, argv[i]);
	MPI_Finalize();
	return 0;
}
