"""NumPy's rules, on NumPy's arrays."""

import functools
import itertools
import sys
import threading

import numpy as np
import pytest
from numpy._core.tests import test_einsum as numpys_tests
from numpy.testing import assert_allclose, assert_array_equal

import ricci

RANDOM = np.random.default_rng(1)
TYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
TYPES += ["float16", "float32", "float64", "complex64", "complex128"]
DIFFERENCES = {
    "test_einsum_views": "results are never views",
    "test_einsum_object_errors": "no objects",
    "test_object_loop": "no objects",
    "test_subscript_range": "integer subscripts may pass 51",
    "test_einsum_0d_out": "`casting` holds for `out`, whatever `optimize` is",
    "test_output_order": "order K gives C or Fortran order, never a mixture",
    "test_einsum_sums_object": "no objects",
    "test_einsum_sums_longdouble": "no long doubles",
    "test_einsum_sums_clongdouble": "no long doubles",
}


def small(*shape):
    return RANDOM.integers(0, 5, shape).astype(float)


def assert_same(got, wanted):
    assert type(got) is type(wanted)
    assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("name", [name for name in dir(numpys_tests.TestEinsum) if name.startswith("test_")])
def test_numpys_own(name, monkeypatch):
    if name in DIFFERENCES:
        pytest.skip(DIFFERENCES[name])
    monkeypatch.setattr(np, "einsum", ricci.einsum)
    method = getattr(numpys_tests.TestEinsum(), name)
    marks = [mark.args for mark in getattr(method, "pytestmark", []) if mark.name == "parametrize"]
    for values in itertools.product(*(choices for _, choices in marks)):
        if not {"g", "G"} & set(values):  # long doubles
            method(**{argument: value for (argument, _), value in zip(marks, values, strict=True)})


def test_every_pair_of_types_is_promoted_as_in_numpy():
    for first, second in itertools.product(TYPES, TYPES):
        a, b = (small(3, 4) - 2).astype(int).astype(first), small(4, 5).astype(second)
        for _ in range(2):
            assert_same(ricci.einsum("ij,jk", a, b), np.einsum("ij,jk", a, b))


def test_views_and_odd_arrays():
    a, b = small(6, 8), small(8, 6)
    misaligned = np.zeros(a.nbytes + 1, np.uint8)[1:].view(float).reshape(a.shape)
    misaligned[...] = a
    record = np.zeros(a.shape, [("value", float), ("flag", np.uint8)])
    record["value"] = a
    stretched = np.broadcast_to(a[0], a.shape)
    for x in (
        a,
        a[::-1, ::-1],
        b.T,
        stretched,
        misaligned,
        record["value"],
        a.astype(">f8"),
        a.tolist(),
        a[:0],
    ):
        for _ in range(2):
            assert_same(ricci.einsum("ij,jk,kl", x, b, a), np.einsum("ij,jk,kl", x, b, a))


def test_scalars():
    for _ in range(2):
        assert_same(ricci.einsum("i,i", np.arange(4.0), np.arange(4.0)), np.float64(14))
        assert_same(ricci.einsum(",i,", 2, np.ones(2, np.float32), np.int8(3)), np.full(2, 6.0))


def test_out_may_overlap_an_input():
    for window in np.s_[:4], np.s_[1:5], np.s_[5:1:-1], np.s_[4:]:
        for _ in range(2):
            memory = small(8, 4)
            a, out = memory[:4], memory[window]
            wanted = a @ a.T
            assert ricci.einsum("ij,kj", a, a, out=out) is out
            assert_same(out, wanted)


def test_a_bad_out_is_refused_and_left_alone():
    a, out = small(3, 3), np.ones((3, 3))
    ricci.einsum("ij,jk", a, a, out=np.ones((3, 3)))
    with pytest.raises(ValueError, match=r"extent\[1\] is 2"):
        ricci.einsum("ij,jk", a, a, out=out[:, :2])
    with pytest.raises(TypeError, match="cannot cast the result from complex128 to float64"):
        ricci.einsum("ij,jk", a, a * 1j, out=out)
    with pytest.raises(TypeError, match="out must be an array"):
        ricci.einsum("ij,jk", a, a, out=out.tolist())
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ricci.einsum("ij,jk", a, a, out=out)
    assert (out == 1).all()


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"compute": "8F"}, ValueError, "compute is '8F'"),
        ({"workspace": 0}, ValueError, "even in slices"),
        ({"workspace": -1}, ValueError, "negative"),
        ({"optimize": [(0, 3), (0, 1)]}, ValueError, r"step \(0, 3\)"),
        ({"optimize": [(0, 1)]}, ValueError, "leaves 2 operands"),
        ({"dtype": object}, TypeError, "cannot compute in object"),
        ({"dtype": "float32"}, TypeError, "cannot cast operand 0"),
        ({"frob": 1}, TypeError, "frob"),
    ],
)
def test_bad_options_name_their_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        ricci.einsum("ij,jk,kl", *[small(3, 3)] * 3, **options)


def test_errors_carry_the_librarys_message():
    with pytest.raises(ValueError, match="position 4 of the expression: '1' is not a letter"):
        ricci.einsum("ij,j1", small(2, 2), small(2, 2))


def test_a_plan_prints_itself_and_follows_its_path():
    operands = small(20, 30), small(30, 2), small(2, 40), small(40, 50)
    wanted = functools.reduce(np.matmul, operands)
    for path, step in (
        ([(2, 3), (0, 1, 2)], "in2(kl) * in3(lm)"),
        (["einsum_path", (1,), (1, 3), (0, 1, 2)], "in1(jk)"),
    ):
        plan = ricci.plan("ij,jk,kl,lm", *operands, optimize=path, compute=" 64f ", workspace=2048)
        assert step in str(plan) and "network of 4 inputs on CPU" in str(plan)
        assert_same(plan(*operands), wanted)
        assert_same(plan(operands[0][:5], *operands[1:]), wanted[:5])


def test_more_labels_than_letters():
    matrices = [RANDOM.normal(size=(3, 3)) for _ in range(70)]
    arguments = [x for i, matrix in enumerate(matrices) for x in (matrix, [i, i + 1])]
    assert_allclose(ricci.einsum(*arguments), functools.reduce(np.matmul, matrices), rtol=1e-8)


def test_tensordot_and_transpose():
    a, b = small(3, 4, 5), small(4, 5, 3)
    for axes in 0, 2, ([1, 0], [0, -1]), (0, 2):
        assert_same(ricci.tensordot(a, b, axes), np.tensordot(a, b, axes))
    for bad in 1, -1, 4, ([0, 0], [2, 2]), ([3], [0]):
        with pytest.raises(ValueError, match="axes"):
            ricci.tensordot(a, b, bad)
    for axes in None, (1, -1, 0):
        result = ricci.transpose(-a, axes)
        assert result.flags.c_contiguous and result.tobytes() == np.transpose(-a, axes).tobytes()
    with pytest.raises(ValueError, match="do not cover"):
        ricci.transpose(a, (0, 1))


def test_a_call_keeps_no_references():
    a = small(3, 3)
    before = sys.getrefcount(a)
    result = ricci.einsum("ij,jk,kl", a, a, a)
    ricci.plan("ij,jk", a, a)(a, a, out=result)
    assert sys.getrefcount(a) == before and sys.getrefcount(result) == before


def test_other_threads_run_during_a_call():
    a, ticks, done = small(900, 900), [], threading.Event()
    ricci.einsum("ij,jk", a, a)

    def tick():
        while not done.wait(0.0005):
            ticks.append(1)

    # With so long an interval, the other thread runs only while this one lets it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    thread = threading.Thread(target=tick)
    thread.start()
    before = len(ticks)
    for _ in range(5):
        ricci.einsum("ij,jk", a, a)
    during = len(ticks) - before
    sys.setswitchinterval(interval)
    done.set()
    thread.join()
    assert during > 0
