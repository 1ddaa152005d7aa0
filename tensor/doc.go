// Package tensor has shaped values, and the element types that Rondo's
// collectives work on, among them the two half-precision formats that Go lacks.
//
// A [Tensor] carries data between replicas; it does no arithmetic. It is either
// dense, a shape over an ordinary slice, or a [Constant], which holds one value
// however large its shape is.
//
// # Limits
//
// A shape has at most 32 axes, and its size in bytes must fit in an int. [Zeros],
// [Concat] and the expansion of a constant allocate at most 4 GiB, while a tensor
// over the caller's own memory may be larger. Past a limit the error wraps
// [ErrTooLarge], and nothing was allocated. A later release may raise the limits.
package tensor
