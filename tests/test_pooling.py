"""The pooling layers against the paper's formulas, and the CUDA kernels against the layers."""

import itertools

import pytest
import torch

from plugins.kernels import compile_kernels
from plugins.operators import Pooling
from runtime import Recognizer
from training.checkpoint import SHIPPED_CHECKPOINTS
from training.network.pooling import CICP, MICP, SCP, Corners

POOLINGS = [Pooling(name, value) for name in ("MICP", "CICP") for value in (0, 1)] + [
    Pooling("SCP", r) for r in (1, 3)
]
KERNELS = [*POOLINGS, Pooling("Corners", 0), Pooling("Corners", 1)]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def layer_result(pooling, a, b):
    if pooling.name == "SCP":
        return SCP(a.shape[1], pooling.value)(a)
    return {"MICP": MICP, "CICP": CICP, "Corners": Corners}[pooling.name](bool(pooling.value))(a, b)


def formula(pooling, a, b, i, j):
    if pooling.name == "SCP":
        rays = [
            (p * n, q * n)
            for n in range(1, pooling.value + 1)
            for p in (-1, 0, 1)
            for q in (-1, 0, 1)
            if p or q
        ]
        inside = [
            (i + p, j + q) for p, q in [(0, 0), *rays] if 0 <= i + p < a.shape[0] and 0 <= j + q < a.shape[1]
        ]
        return sum(max(0, a[cell]) for cell in inside)
    column, row = (a[i:, j], b[i, j:]) if pooling.value else (a[: i + 1, j], b[i, : j + 1])
    if pooling.name == "MICP":
        return max(column) + max(row)
    return sum(max(0, value) for value in (*column, *row))


@pytest.mark.parametrize("pooling", POOLINGS, ids=str)
def test_layer_follows_the_formula(pooling):
    a, b = torch.randn(2, 1, 1, 6, 9, generator=torch.Generator().manual_seed(0))
    result = layer_result(pooling, a, b)[0, 0]
    for i, j in itertools.product(range(6), range(9)):
        assert result[i, j] == pytest.approx(
            formula(pooling, a[0, 0].numpy(), b[0, 0].numpy(), i, j), abs=1e-5
        )


SHAPES = [(1, 1, 1, 1), (2, 3, 7, 5), (1, 1, 131, 3), (1, 2, 2, 140), (1, 1, 70, 130)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("pooling", KERNELS, ids=str)
def test_kernel_logic_matches_torch(launch_on_cpu, pooling, dtype):
    for shape in SHAPES:
        a, b = torch.randn(2, *shape, generator=torch.Generator().manual_seed(1)).to(dtype)
        guarded = torch.full((pooling.growth * a.numel() + 512,), 7.0, dtype=dtype)
        out = guarded[256:-256].view(pooling.output_shape(shape))
        launch_on_cpu(
            pooling.launch(shape, dtype == torch.float16), (a.data_ptr(), b.data_ptr(), out.data_ptr())
        )
        tolerance = 2e-3 if dtype == torch.float16 else 1e-5
        torch.testing.assert_close(
            out.float(), layer_result(pooling, a.float(), b.float()), rtol=tolerance, atol=tolerance
        )
        assert (guarded[:256] == 7).all() and (guarded[-256:] == 7).all()


@pytest.mark.parametrize("architecture", [87, 90])
def test_kernels_compile_for_jetson_and_hopper(architecture):
    cubin = compile_kernels(architecture)
    for pooling, half in itertools.product(KERNELS, (False, True)):
        assert pooling.launch((1, 1, 1, 1), half).kernel.encode() in cubin


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("pooling", KERNELS, ids=str)
def test_kernel_matches_torch_on_the_gpu(pooling, dtype):
    from plugins.torch_pooling import KernelPooling

    for shape in [*SHAPES, (4, 16, 256, 256)]:
        a, b = torch.randn(2, *shape).to(dtype)
        out = KernelPooling(pooling)(a.cuda(), b.cuda()).float().cpu()
        torch.testing.assert_close(out, layer_result(pooling, a.float(), b.float()), rtol=2e-3, atol=2e-3)


@needs_gpu
@pytest.mark.parametrize("model", [None, SHIPPED_CHECKPOINTS["diagram"]])
def test_a_frame_on_the_gpu_gives_the_same_graph(recognizer, photo, model):
    from runtime.cli.doctor import same_graph

    assert same_graph(Recognizer(model, read_text=False)(torch.tensor(photo).cuda()), recognizer(photo))
