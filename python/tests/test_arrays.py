"""The NumPy front end: what each call computes, and which arrays it takes."""

import numpy as np
import pytest

import jobs
import rondo

TYPES = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"]
OPS = {"sum": np.add, " PROD ": np.multiply, "min": np.minimum, "max": np.maximum}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def in_job(size, check):
    def work(_):
        with rondo.join() as world:
            check(world)

    assert len(jobs.run(size, work)) == size


def part(rank, dtype="float32", length=6):
    return ((np.arange(length) + rank) % 4 + 1).astype(dtype)


def equal(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def test_every_type_and_op():
    def check(world):
        for dtype in TYPES:
            for op, function in (OPS | (BITWISE if "int" in dtype else {})).items():
                array = part(world.rank, dtype)
                assert world.all_reduce(array, op).contributors == (0, 1, 2)
                equal(array, function.reduce([part(rank, dtype) for rank in range(3)], dtype=dtype))
        flags = np.array([world.rank == 0, False])
        world.all_reduce(flags, "or")
        equal(flags, np.array([True, False]))

    in_job(3, check)


@pytest.mark.parametrize("background", [False, True])
def test_every_call(background):
    def check(world):
        def call(name, *arguments, **options):
            if background:
                return getattr(world.start, name)(*arguments, **options).wait()
            return getattr(world, name)(*arguments, **options)

        rank = world.rank
        parts = np.stack([part(each) for each in range(3)])
        out = np.zeros(6, "float32")
        call("all_reduce", parts[rank], "mean", out=out)
        equal(out, parts.sum(0) / 3)
        call("all_reduce", parts[rank] + 2**-12, out=out, compress="float16")
        equal(out, parts.sum(0))
        fused = [part(rank), part(rank, length=2)]
        call("all_reduce_fused", fused)
        equal(np.concatenate(fused), np.concatenate([parts.sum(0), parts.sum(0)[:2]]))
        call("reduce", array := part(rank), "max", root=1)
        equal(array, parts.max(0) if rank == 1 else parts[rank])
        call("scan", parts[rank], out=out)
        equal(out, parts[: rank + 1].sum(0))
        call("scan", parts[rank], exclusive=True, out=out)
        equal(out, parts[:rank].sum(0))
        call("broadcast", array := part(rank), root=2)
        equal(array, parts[2])
        assert call("barrier").contributors == (0, 1, 2)

        ragged = [np.full((each, 2), each) for each in range(3)]
        for got, want in zip(call("all_gather", ragged[rank]).arrays, ragged, strict=True):
            equal(got, want)
        assert [each.tolist() for each in call("gather", ragged[rank], root=1).arrays] == [each.tolist() for each in ragged if rank == 1]
        swapped = call("all_to_all", [np.full(rank + to, 10 * rank + to) for to in range(3)]).arrays
        assert [each.tolist() for each in swapped] == [[10 * sender + rank] * (sender + rank) for sender in range(3)]
        call("scatter", parts if rank == 0 else None, out=out)
        equal(out, parts[rank])
        call("reduce_scatter", parts, out=out)
        equal(out, 3 * parts[rank])

        sending = world.start.send(parts[rank], (rank + 1) % 3, tag=7)
        assert call("recv", out, None if rank else 2, tag=7).contributors == ((rank - 1) % 3,)
        equal(out, parts[rank - 1])
        sending.wait()

    in_job(3, check)


def test_awkward_arrays_work():
    def check(world):
        whole = np.arange(24.0).reshape(4, 6)
        world.all_reduce(whole[::2, ::-3])
        want = np.arange(24.0).reshape(4, 6)
        want[::2, ::-3] *= 2
        equal(whole, want)

        # The order of elements is the logical one, whatever their layout.
        mixed = np.arange(6.0).reshape(2, 3).copy(order="CF"[world.rank])
        unaligned = np.frombuffer(bytearray(49), "float64", offset=1)
        unaligned[:] = range(6)
        for array in (mixed, unaligned, np.arange(6, dtype=">i4"), np.array(5.0), np.empty((0, 3))):
            want = array * 2
            world.all_reduce(array)
            assert array.tolist() == want.tolist()

        out = np.empty(4)
        world.all_reduce(np.broadcast_to(np.array(1.0), 4), out=out)
        equal(out, np.full(4, 2.0))
        assert [each.tolist() for each in world.all_gather(np.array(world.rank)).arrays] == [[0], [1]]
        assert [each.shape for each in world.all_gather(np.empty((0, 3))).arrays] == [(0, 3)] * 2

    in_job(2, check)


def test_a_bad_argument_fails_the_call_on_every_member():
    good = np.ones(3)
    cases = [
        ("read-only", (np.broadcast_to(np.array(1.0), 3),), {}),
        ("complex128", (np.ones(3, complex),), {}),
        ("object", (np.array([None] * 3),), {}),
        ("a list is not", ([1.0, 2.0, 3.0],), {}),
        ("MaskedArray", (np.ma.ones(3),), {}),
        ("no op 'total'", (good, "total"), {}),
        ("float64 and of float32", (good,), {"out": np.ones(3, "float32")}),
        ("equally long", (good,), {"out": np.ones(4)}),
        ("timeout is -1", (good,), {"timeout": -1}),
    ]

    def check(world):
        for text, arguments, options in cases:
            with pytest.raises(rondo.InvalidError, match=text if world.rank else "replica 1"):
                world.all_reduce(*arguments, **options) if world.rank else world.all_reduce(good)
        with pytest.raises(rondo.InvalidError, match="32 bits"):
            world.broadcast(good, root=2**32)
        with pytest.raises(rondo.MismatchError, match="rows of"):
            world.all_gather(np.ones((2, 3) if world.rank else (3, 2)))
        world.all_reduce(good)
        equal(good, np.full(3, 2.0))

    in_job(2, check)


def test_groups():
    def check(world):
        half = world.split(-1 if world.rank == 1 else 0, key=-world.rank)
        if world.rank == 1:
            assert half is None
            return
        assert (half.members, half.id) == ((2, 0), world.id)
        with world.new_group("pair", [0, 2]) as pair:
            pair.broadcast(array := np.array([world.id]), root=2, by_id=True)
            assert array == 2
        with pytest.raises(rondo.ClosedError):
            pair.barrier()

    in_job(3, check)


def test_open_calls_may_not_overlap_even_through_copies():
    def check(world):
        grid = np.ones((2, 3))
        for first, second in ((grid, grid), (grid.T, grid.T), (grid, grid[:, 1]), (grid[:, 1], grid)):
            handle = world.start.all_reduce(first, "max")
            with pytest.raises(rondo.InvalidError, match="overlaps"):
                world.all_reduce(second)
            handle.wait()
        for handle in [world.start.all_reduce(column) for column in grid.T]:
            handle.wait()
        equal(grid, np.full((2, 3), 2.0))

    in_job(2, check)
