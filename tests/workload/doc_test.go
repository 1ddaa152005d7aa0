// Package workload runs every call of Rondo's API in real processes, under
// faults, and checks the promises of docs/failures.md. It has only tests.
//
// It has three parts:
//
//   - A worker makes the calls that a seed draws. It checks each result's data
//     itself, and writes down when each call began and how it ended.
//   - The driver starts the workers of a job, strikes them and replaces them.
//   - Once the job is over, the model judges all the journals together.
package workload
