"""The other array libraries, on each device that they have."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import cupy_on_gpu, torch_on
from numpy.testing import assert_array_equal

import ricci

RANDOM = np.random.default_rng(2)


def small(*shape):
    return RANDOM.integers(-3, 4, shape).astype(np.float32)


def test_the_result_is_the_callers_kind_of_array(library):
    make, read = library
    cases = [("ij,jk,kl", small(5, 7), small(7, 9), small(9, 3)), ("i,i", small(9), small(9))]
    cases += [("...i,i", small(2, 0, 3), small(3)), ("ij,j", small(2, 3).astype(np.int16), small(3) * 1j)]
    cases += [("ij,j", small(2, 3).astype(np.int32), small(3).astype(np.int8))]
    for expression, *operands in cases:
        results = [
            ricci.einsum(expression, make(operands[0] * i), *map(make, operands[1:])) for i in range(3)
        ]
        for i, result in enumerate(results):
            assert type(result) in (type(make(operands[0])), np.float32)
            assert_array_equal(read(result), np.einsum(expression, *operands) * i, strict=True)


def test_views_and_host_operands(library):
    make, read = library
    a, b = small(8, 6), small(4, 5)
    assert_array_equal(read(ricci.tensordot(make(a).T[1:, ::2], b, 1)), a.T[1:, ::2] @ b)
    assert_array_equal(read(ricci.einsum("jk,ij->ik", b, make(a)[:, 2:])), a[:, 2:] @ b)
    assert_array_equal(read(ricci.transpose(make(a))), a.T)


def random_view(random, make, shape, dtype):
    """A transposed slice of a larger array, in the library and in NumPy."""
    whole = random.integers(-2, 3, [2 * n + 1 for n in shape[::-1]] + [2]).astype(dtype)
    if whole.dtype.kind == "c":
        whole += 1j * random.integers(-2, 3, whole.shape)
    array = make(whole)
    steps = [1, 2] if "torch" in type(array).__module__ else [1, 2, -1, -2]
    window = [
        slice(1, None, step) if step > 0 else slice(-2, None, step)
        for step in random.choice(steps, len(shape)).tolist()
    ]
    trim = tuple(map(slice, shape[::-1]))
    return [x[(*window, 1)][trim].T for x in (array, whole)]


@pytest.mark.filterwarnings("ignore:The use of `x.T`")
def test_random_products_of_views(library):
    make, read = library
    random = np.random.default_rng(4)
    for _ in range(12 if "jax" in type(make(small(1))).__module__ else 150):  # JAX compiles for each shape
        extents = random.choice([1, 2, 3, 8, 17], 5)
        inputs = [random.choice(5, random.integers(1, 4)).tolist() for _ in range(random.integers(1, 4))]
        output = [
            label
            for label in random.permutation(np.unique(np.concatenate(inputs))).tolist()
            if random.random() < 0.6
        ]
        ours, theirs = [], []
        for labels in inputs:
            view, values = random_view(
                random,
                make,
                extents[labels].tolist(),
                random.choice(["int32", "float32", "float64", "complex64"]),
            )
            ours += view, labels
            theirs += values, labels
        for _ in range(2):
            assert_array_equal(read(ricci.einsum(*ours, output)), np.einsum(*theirs, output))


def test_out(library):
    make, read = library
    a = small(4, 4)
    for _ in range(2):
        x, out = make(a), make(a)
        if "jax" in type(x).__module__:
            with pytest.raises(TypeError, match="can be changed"):
                ricci.einsum("ij,jk", x, x, out=out)
            continue
        assert ricci.einsum("ij,jk", x, x, out=out) is out and ricci.einsum("ij,jk", x, x, out=x) is x
        assert_array_equal(read(out), a @ a)
        assert_array_equal(read(x), a @ a)


def test_jax_refuses_to_be_traced():
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="concrete arrays"):
        jax.jit(lambda x: ricci.einsum("i,i", x, x))(small(3))


def test_torchs_lazy_views_and_bfloat16(device):
    torch = torch_on(device)
    z = torch.tensor(small(3, 3) + 1j * small(3, 3), device=device)
    for x in [z, z.conj(), z.conj().imag, z.imag] * 2:
        assert torch.equal(ricci.einsum("ij,jk", x, x.T), x @ x.T)
    out = torch.empty_like(z).conj()
    assert torch.equal(ricci.einsum("ij,jk", z, z, out=out), z @ z)
    half = z.real.bfloat16()
    torch.testing.assert_close(ricci.einsum("ij,jk", half, half), half @ half)
    assert ricci.einsum("ij,jk", half, half.half()).dtype == torch.float32
    assert ricci.einsum("ij,jk", half, half, dtype=torch.float64).dtype == torch.float64


@pytest.mark.parametrize(
    ("expression", "shapes"),
    [
        ("ij,jk,kl", [(2, 3), (3, 2), (2, 2)]),
        ("...ij,...j", [(2, 1, 2, 3), (2, 1)]),
        ("iji,k->j", [(2, 3, 2), (2,)]),
        ("ii", [(3, 3)]),
        (",i->i", [(), (2,)]),
    ],
)
def test_torchs_gradients(device, expression, shapes):
    torch = torch_on(device)
    for last_type in torch.float64, torch.complex128:
        types = [torch.float64] * (len(shapes) - 1) + [last_type]
        operands = [
            torch.randn(s, dtype=t, device=device, requires_grad=True)
            for s, t in zip(shapes, types, strict=True)
        ]
        assert torch.autograd.gradcheck(lambda *x: ricci.einsum(expression, *x), operands, fast_mode=True)
        assert torch.autograd.gradgradcheck(lambda *x: ricci.einsum(expression, *x), operands, fast_mode=True)


def test_torch_notices_that_out_changed():
    torch = torch_on("cpu")
    weight, saved, other = torch.ones(2, requires_grad=True), torch.ones(2), torch.ones(2)
    for _ in range(2):
        loss = (weight * saved).sum()
        ricci.einsum("i,i->i", other, other, out=saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torchs_tracers_see_the_call_or_it_is_refused():
    torch = torch_on("cpu")
    from torch.autograd import forward_ad
    from torch.fx.experimental.proxy_tensor import make_fx

    def square(x):
        return ricci.einsum("i,i", x, x)

    x = torch.ones(3)
    assert make_fx(square)(x)(2 * x) == 12
    assert torch.jit.trace(square, x)(2 * x) == 12
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        square(forward_ad.make_dual(x, x))


def test_a_plain_call_leaves_torchs_compiler_unloaded():
    torch_on("cpu")
    script = (
        "import sys, torch, ricci; ricci.einsum('i', torch.ones(2)); print('torch._dynamo' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_torch_compiles_it_whole():
    torch = torch_on("cpu")
    a, b = (torch.tensor(small(*shape), requires_grad=True) for shape in ((3, 4), (4, 5)))
    plan = ricci.plan("ij,jk", a, b)

    def einsum(*arguments):
        return ricci.einsum(*arguments, dtype=torch.float32, optimize=[(0, 1, 2)], compute="32F")

    def loss(einsum, tensordot, planned):
        return (einsum("ij,jk,ik->i", a, b, tensordot(a, b, 1)) * planned(a, b).T).sum()

    got = torch.compile(lambda: loss(einsum, ricci.tensordot, plan), fullgraph=True, backend="aot_eager")()
    wanted = loss(torch.einsum, torch.tensordot, torch.matmul)
    torch.testing.assert_close(
        [got, *torch.autograd.grad(got, (a, b))], [wanted, *torch.autograd.grad(wanted, (a, b))]
    )


def test_torchs_current_stream_and_graphs():
    torch = torch_on("cuda")
    a = torch.zeros(64, 64, device="cuda")
    ricci.einsum("ij,jk,kl", a, a, a)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = ricci.einsum("ij,jk,kl", a, a, a)
    a += 1
    graph.replay()
    assert (result == 64 * 64).all()
    with pytest.raises(ValueError, match="another device"):
        ricci.einsum("ij,jk", a, a.cpu())


def test_cupys_current_stream():
    cupy = cupy_on_gpu()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a = cupy.asarray(small(8, 8))
        ricci.einsum("ij,jk", a, a)
        stream.begin_capture()
        result = ricci.einsum("ij,jk", a, a)
        graph = stream.end_capture()
        a.set(np.ones((8, 8), np.float32))
        graph.launch()
        assert (result.get() == 8).all()


def test_as_opt_einsums_back_end():
    opt_einsum = pytest.importorskip("opt_einsum")
    arguments = "bij,bjk,kl,lm->mib", small(2, 3, 4), small(2, 4, 5), small(5, 6), small(6, 2)
    assert_array_equal(opt_einsum.contract(*arguments, backend="ricci"), np.einsum(*arguments))


def test_orders_cost_no_more_than_opt_einsums():
    pytest.importorskip("opt_einsum")
    script = Path(__file__).parents[2] / "bench" / "paths.py"
    subprocess.run([sys.executable, script, os.environ["RICCI_LIBRARY"], "--repeats", "1"], check=True)
