"""Block-sparse tensors against their dense forms."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ricci

RANDOM = np.random.default_rng(3)
CUTS = {"i": (2, 3, 1), "j": (4, 0, 2), "k": (1, 5), "l": (3,)}


def tensor(labels, make=np.asarray, dtype=np.float32):
    sections = [CUTS[label] for label in labels]
    dense = RANDOM.integers(-3, 4, list(map(sum, sections))).astype(dtype)
    return ricci.BlockSparse.from_dense(make(dense), sections, lambda at: sum(at) % 2 == 0)


@pytest.mark.parametrize(
    "expression", ["ij,jk->ik", "ijk,kji->", "ijk,jkl,li->k", "iij,ik->kji", "ijk->ki", "i,k->ki"]
)
def test_products_match_the_dense_ones(expression):
    assert_product_right(expression, np.asarray, np.asarray)


def test_blocks_of_every_library(library):
    assert_product_right("ij,jk->ik", *library)


def assert_product_right(expression, make, read):
    for _ in range(2):
        operands = [tensor(labels, make) for labels in expression.split("->")[0].split(",")]
        result = ricci.einsum(expression, *operands)
        assert_array_equal(
            read(result.to_dense()),
            np.einsum(expression, *(read(x.to_dense()) for x in operands)),
            strict=True,
        )


def test_only_the_blocks_that_are_reached_are_stored():
    a, b = tensor("ij"), tensor("jk")
    assert set(ricci.einsum("ij,jk", a, b).blocks) == {(0, 0), (1, 1), (2, 0)}
    apart = ricci.BlockSparse([(1, 1)], {(0,): np.ones(1)}), ricci.BlockSparse([(1, 1)], {(1,): np.ones(1)})
    nothing = ricci.einsum("i,i->i", *apart)
    assert not nothing.blocks and not ricci.einsum("i,i", nothing, apart[0]).to_dense()


def test_dense_operands_other_types_and_the_other_functions():
    a, dense = tensor("ij", dtype=np.int8), RANDOM.integers(0, 5, (4, 6)) * 1j
    assert_array_equal(ricci.tensordot(dense, a, 1).to_dense(), dense @ a.to_dense(), strict=True)
    b = tensor("ijk")
    assert_array_equal(ricci.transpose(b).to_dense(), b.to_dense().T, strict=True)
    plan = ricci.plan("ij,ijk", a, b)
    assert "block-sparse" in str(plan)
    assert_array_equal(plan(a, b).to_dense(), np.einsum("ij,ijk", a.to_dense(), b.to_dense()))


def test_torchs_conjugates_and_gradients():
    torch = pytest.importorskip("torch")
    z = ricci.BlockSparse([(2,)], {(0,): torch.tensor([1j, 2j]).conj()})
    assert ricci.einsum("i,i", z, torch.ones(2)).to_dense() == -3j
    with pytest.raises(NotImplementedError, match="no gradients"):
        ricci.einsum("i->", ricci.BlockSparse([(2,)], {(0,): torch.ones(2, requires_grad=True)}))


def test_mistakes_name_their_cause():
    a = tensor("ij")
    for error, cause, call in [
        (ValueError, r"no block \(2,\)", lambda: ricci.BlockSparse([(1, 1)], {(2,): np.ones(1)})),
        (ValueError, r"shape \(2,\), not \(1,\)", lambda: ricci.BlockSparse([(1, 1)], {(0,): np.ones(2)})),
        (TypeError, "the first is float64", lambda: ricci.BlockSparse([(1, 1)], {(0,): [1.0], (1,): [1]})),
        (ValueError, "operand 0 has the sections", lambda: ricci.einsum("ij,jk", a, a)),
        (ValueError, "sections add up to", lambda: ricci.einsum("ij,j", a, np.ones(5))),
        (TypeError, "int8 cannot", lambda: ricci.einsum("i->", tensor("i", dtype=np.int8))),
        (TypeError, "neither out", lambda: ricci.einsum("ij", a, out=np.ones((6, 6)))),
    ]:
        with pytest.raises(error, match=cause):
            call()
