// The solver of examples/jacobi on MPI, with no fault tolerance: jacobi SIZE STEPS.
// Each rank has one strip. It prints the example's last two lines, so the hashes can be compared.
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// relax leaves the row's old values in above, where the next row needs them.
static double relax(double *restrict row, double *restrict above, const double *restrict below, int size) {
  double change = 0, left = 0;
  int x = 0;
  for (; x < size - 2; x += 2) {
    double a = row[x], b = row[x + 1];
    double new_a = (left + above[x] + below[x] + b) * 0.25;
    double new_b = (a + above[x + 1] + below[x + 1] + row[x + 2]) * 0.25;
    row[x] = new_a;
    row[x + 1] = new_b;
    above[x] = a;
    above[x + 1] = b;
    left = b;
    change += (new_a - a) * (new_a - a) + (new_b - b) * (new_b - b);
  }
  for (; x < size; x++) {
    double sum = left + above[x] + below[x];
    if (x + 1 < size) sum += row[x + 1];
    left = above[x] = row[x];
    row[x] = sum * 0.25;
    change += (row[x] - left) * (row[x] - left);
  }
  return change;
}

// hash_in_turn passes an FNV-1a hash from rank to rank, and returns that of the whole grid on the last.
static uint64_t hash_in_turn(const unsigned char *bytes, size_t count, int up, int down) {
  uint64_t hash = 14695981039346656037u;
  MPI_Recv(&hash, 1, MPI_UINT64_T, up, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (size_t i = 0; i < count; i++) hash = (hash ^ bytes[i]) * 1099511628211u;
  MPI_Send(&hash, 1, MPI_UINT64_T, down, 0, MPI_COMM_WORLD);
  return hash;
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc != 3) MPI_Abort(MPI_COMM_WORLD, 2);
  int size = atoi(argv[1]), steps = atoi(argv[2]);
  int up = rank > 0 ? rank - 1 : MPI_PROC_NULL, down = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  size_t first = (size_t)size * rank / ranks, rows = (size_t)size * (rank + 1) / ranks - first;

  MPI_Barrier(MPI_COMM_WORLD);
  double began = MPI_Wtime();
  // The row after the strip is its lower neighbour's, or the cold edge.
  double *cells = calloc((rows + 1) * size, sizeof(double)), *above = calloc(size, sizeof(double));
  if (!cells || !above) MPI_Abort(MPI_COMM_WORLD, 1);
  for (size_t y = 0; y < rows; y++)
    for (int x = 0; x < size; x++) cells[y * size + x] = (double)((31 * (first + y) + 17 * x) % 64) / 64;

  for (int step = 0; step < steps; step++) {
    MPI_Request halos[4];
    MPI_Irecv(above, size, MPI_DOUBLE, up, 1, MPI_COMM_WORLD, &halos[0]);
    MPI_Irecv(cells + rows * size, size, MPI_DOUBLE, down, 1, MPI_COMM_WORLD, &halos[1]);
    MPI_Isend(cells, size, MPI_DOUBLE, up, 1, MPI_COMM_WORLD, &halos[2]);
    MPI_Isend(cells + (rows - 1) * size, size, MPI_DOUBLE, down, 1, MPI_COMM_WORLD, &halos[3]);
    MPI_Waitall(4, halos, MPI_STATUSES_IGNORE);
    for (int x = 0; rank == 0 && x < size; x++) above[x] = 1;

    double change = 0;
    for (size_t y = 0; y < rows; y++) change += relax(cells + y * size, above, cells + (y + 1) * size, size);
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  double took = MPI_Wtime() - began;

  uint64_t hash = hash_in_turn((unsigned char *)cells, rows * size * sizeof(double), up, down);
  if (rank == ranks - 1) printf("%d steps in %.4fs\nhash %016" PRIx64 "\n", steps, took, hash);
  MPI_Finalize();
  return 0;
}
