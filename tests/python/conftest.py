"""The array libraries and their devices, for the tests that take each."""

import numpy as np
import pytest


def torch_on(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch sees no GPU")
    return torch


def cupy_on_gpu():
    cupy = pytest.importorskip("cupy")
    if not cupy.cuda.is_available():
        pytest.skip("CuPy sees no GPU")
    return cupy


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.param


@pytest.fixture(params=["numpy", "torch-cpu", "torch-cuda", "cupy", "jax"])
def library(request):
    """Functions to and from the library's arrays."""
    name, _, device = request.param.partition("-")
    if name == "numpy":
        return np.array, np.asarray
    if name == "torch":
        torch = torch_on(device)
        return lambda x: torch.tensor(x, device=device), lambda x: x.cpu().numpy()
    if name == "cupy":
        cupy = cupy_on_gpu()
        return cupy.asarray, cupy.asnumpy
    return pytest.importorskip("jax.numpy").asarray, np.asarray
