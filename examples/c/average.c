/* Averages a vector among the workers for about three seconds, whoever dies.
 *
 *   go build -buildmode=c-shared -o librondo.so ./capi
 *   cc -I capi -o average examples/c/average.c -L. -lrondo -Wl,-rpath,"$PWD"
 *   go run ./cmd/rondo run -n 3 --kill 0@1s ./average
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "rondo.h"

enum { LENGTH = 1 << 16, ROUNDS = 300 };

static void check(rondo_status status) {
	if (status != RONDO_OK) {
		fprintf(stderr, "%s\n", rondo_error());
		exit(1);
	}
}

int main(void) {
	static double own[LENGTH], mean[LENGTH];
	rondo_result result;
	check(rondo_join(RONDO_VERSION, NULL, RONDO_BLOCK, &result));
	rondo_group world = result.group;

	int32_t rank;
	check(rondo_members(world, &rank, NULL));
	for (int i = 0; i < LENGTH; i++) {
		own[i] = rank;
	}

	rondo_call call = {
		.kind = RONDO_ALL_REDUCE,
		.type = RONDO_FLOAT64,
		.op = RONDO_MEAN,
		.dst = {mean, LENGTH},
		.src = {own, LENGTH},
	};
	for (int round = 0; round < ROUNDS; round++) {
		usleep(10000); /* This stands for the program's own work. */
		check(rondo_run(world, &call, RONDO_BLOCK, &result));
		for (size_t i = 0; i < result.lost.count; i++) {
			printf("round %d: lost worker %d\n", round, result.lost.ids[i]);
		}
	}
	printf("the mean of %zu workers is %g\n", result.contributors.count, mean[LENGTH - 1]);
	check(rondo_leave(world));
	return 0;
}
