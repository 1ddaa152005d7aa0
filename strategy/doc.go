// Package strategy trains a model on many workers at once, as TensorFlow's
// MultiWorkerMirroredStrategy does, and goes on when a worker dies. Its devices
// are CPUs: each replica is a goroutine with its own copy of the variables.
//
// [PerWorker] gives each worker one [Strategy] over its replicas. The worker's
// function makes a [Variable] for each part of the model and a [Dataset] for the
// input, and ranges over [Steps]. In each step every replica computes gradients
// from its share of the batch, combines them with [Gradients], and updates its
// copy of the model.
//
// # Two contexts
//
// Code that has a [Strategy] runs once on each worker, and code that has a
// [Replica] runs once on each replica. [Run] leads from the first to the second,
// and [MergeCall] back again. Whatever takes a context is collective, unless it
// says otherwise: every worker, or every replica, makes the same calls in the same
// order.
//
// # Failures
//
// A step during which the job loses a member is undone and run again among the
// rest, so each sample of an epoch reaches the variables exactly once. Between
// steps, joiners are admitted and given the variables and the input position.
// [Strategy.Save] and [Strategy.Restore] cover the loss of the whole job,
// and [Preemption] a shutdown of some or all workers.
package strategy
