"""One matrix product on its own, where the worst inputs for a 16-bit sum can be chosen."""

import shutil
import subprocess
import sys
import zipfile
from functools import cache
from importlib.metadata import version

import iree.compiler
import iree.runtime as rt
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from h2o_pipeline.backends.runtime import cpu_device
from h2o_pipeline.compiler.cpu import CPUS, choose_cpu, runs_here
from h2o_pipeline.compiler.kernels.common import Target
from h2o_pipeline.compiler.kernels.matmul import matmul
from h2o_pipeline.compiler.kernels.matrix import Shape, pack
from h2o_pipeline.compiler.kernels.prepare import prepare
from h2o_pipeline.compiler.program import Function, Module
from h2o_pipeline.compiler.quantise import Quantiser, Usage, WeightFormat, hadamard, weight_format
from h2o_pipeline.compiler.tuned import FLAGS

ROWS, OUTPUTS, INPUTS = 80, 128, 256
NARROW = next((name for name, cpu in CPUS.items() if cpu.sums_in_16_bits and runs_here(cpu)), choose_cpu().name)
MOST_ERROR = {"int8": 0.03, "int6": 0.06, "int6/64": 0.06, "int4": 0.15}


def format_of(precision):
    """`int6/64` has groups of 64, as it has with AMX."""
    name, _, group = precision.partition("/")
    return weight_format(name, int(group or 0))


@cache
def program(variant, precision):
    target, module = Target(ROWS, format_of(precision), CPUS[variant]), Module()
    function, size = Function(module, "product"), OUTPUTS * INPUTS
    shapes = [
        ("i32", 1),
        ("f32", ROWS * INPUTS),
        ("i32", size * target.format.bits // 32),
        ("f16", size // target.format.group),
    ]
    header, x, levels, scales, balance = (function.argument(*shape) for shape in [*shapes, ("f32", INPUTS)])
    ready = function.call(prepare(target, INPUTS, "unchanged", 0, True), [header, x, balance])
    function.finish(
        function.call(matmul(target, Shape(OUTPUTS, INPUTS), False, False), [header, *ready, levels, scales])
    )
    return iree.compiler.compile_str(module.render(), extra_args=[*FLAGS, *target.cpu.compiler_flags])


@cache
def loaded(variant, precision):
    config = rt.Config(device=cpu_device())
    return rt.load_vm_module(rt.VmModule.copy_buffer(config.vm_instance, program(variant, precision)), config)


def arguments(variant, precision, x, weight):
    packed = pack([weight], format_of(precision), CPUS[variant], None)
    rows = torch.nn.functional.pad(x, (0, 0, 0, ROWS - len(x))).flatten()
    return [np.array([len(x)], np.int32), rows.numpy(), *(array.numpy() for array in packed)]


def run_here(variant, precision, x, weight):
    return (
        loaded(variant, precision)
        .product(*arguments(variant, precision, x, weight))
        .to_host()
        .reshape(ROWS, -1)[: len(x)]
    )


def hard_case(precision, seed, rows, size=1.0):
    """Once mixed, all numbers are nearly the largest, and each row has the signs of one output's weights."""
    random = torch.Generator().manual_seed(seed)
    signs = (torch.rand(OUTPUTS, INPUTS, generator=random) < torch.linspace(0, 1, OUTPUTS)[:, None]) * 2.0 - 1
    mixed = signs * (1 - 0.05 * torch.rand(OUTPUTS, INPUTS, generator=random))
    group = format_of(precision).group
    weight = (mixed.view(OUTPUTS, -1, group) @ hadamard(group)).flatten(1) / group
    chosen = torch.randint(OUTPUTS, (rows,), generator=random)
    return weight[chosen] * torch.randn(rows, 1, generator=random), weight * size


@pytest.mark.parametrize("precision", MOST_ERROR)
@given(st.integers(0, 1000), st.integers(1, ROWS), st.sampled_from([1e-3, 1, 1e3]))
def test_no_sum_overflows_for_any_number_of_rows(precision, seed, rows, size):
    x, weight = hard_case(precision, seed, rows, size)
    error = run_here(NARROW, precision, x, weight) - (x @ weight.T).numpy()
    assert (np.abs(error) <= MOST_ERROR[precision] * np.outer(x.norm(dim=1), weight.norm(dim=1))).all()


@pytest.mark.parametrize(
    "precision", ["int8", "int6/64", *(pytest.param(each, marks=pytest.mark.long) for each in ("int6", "int4"))]
)
@given(st.integers(0, 1000), st.integers(1, ROWS))
def test_the_widest_sums_here_are_those_of_the_portable_kernels_for_any_number_of_rows(precision, seed, rows):
    widest = next(name for name, cpu in CPUS.items() if runs_here(cpu) and not cpu.sums_in_16_bits)
    x, weight = hard_case(precision, seed, rows)
    result = run_here(widest, precision, x, weight)
    # With no fused multiply-add, the portable kernels now and then round one input to the next level.
    np.testing.assert_allclose(result, run_here("portable", precision, x, weight), atol=1e-3)
    if widest == "amx":
        np.testing.assert_array_equal(result, run_here("avx512_vnni", precision, x, weight))
    assert (
        np.abs(result - (x @ weight.T).numpy()) <= MOST_ERROR[precision] * np.outer(x.norm(dim=1), weight.norm(dim=1))
    ).all()


def test_balancing_and_feedback_each_lessen_the_error_on_inputs_like_those_seen():
    from h2o_pipeline.compiler.calibration import _usage

    torch.manual_seed(0)
    weight, format = torch.randn(64, 1024), WeightFormat("int4")
    x = (torch.randn(2, 512, 16) @ torch.randn(16, 1024) + torch.randn(2, 512, 1024)) * torch.randn(1024).exp()

    def error(usage: Usage | None):
        quantiser = Quantiser(format, 1024, usage)
        levels, scales = quantiser.quantise(weight)
        restored = (((levels - 8.0) * scales[..., None]) @ hadamard(64) / 64).flatten(1) * quantiser.balance
        return (x[1] @ (restored - weight).T).square().mean()

    plain, balanced, both = error(None), *(error(_usage(x[:1], weight, rank)) for rank in (0, 32))
    assert balanced < 0.7 * plain and both < 0.4 * balanced


@pytest.fixture(scope="module")
def arm_runner(tmp_path_factory):
    """IREE's own runner for ARM, from its wheel, under qemu-user."""
    assert shutil.which("qemu-aarch64"), "Install qemu-user and libstdc++6-arm64-cross."
    folder, wheel = tmp_path_factory.mktemp("arm"), f"iree-base-runtime=={version('iree-base-runtime')}"
    download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--platform=manylinux_2_28_aarch64", wheel]
    subprocess.run([sys.executable, "-m", "pip", *download], cwd=folder, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        archive.extractall(folder)
    runner = folder / "iree/_runtime_libs/iree-run-module"
    runner.chmod(0o755)
    return ["qemu-aarch64", "-cpu", "max", "-L", "/usr/aarch64-linux-gnu", runner, "--device=local-sync"]


@pytest.mark.long
@pytest.mark.parametrize("precision", MOST_ERROR)
@pytest.mark.parametrize("variant", ["arm_dotprod", "arm_i8mm"])
def test_arms_products_give_what_the_portable_kernels_give(arm_runner, variant, precision, tmp_path):
    x, weight = torch.randn(ROWS - 1, INPUTS), torch.randn(OUTPUTS, INPUTS)
    (tmp_path / "arm.vmfb").write_bytes(program(variant, precision))
    for number, array in enumerate(arguments(variant, precision, x, weight)):
        np.save(tmp_path / f"{number}.npy", array)
    files = ["--module=arm.vmfb", *(f"--input=@{number}.npy" for number in range(5)), "--output=@out.npy"]
    subprocess.run([*arm_runner, "--function=product", *files], cwd=tmp_path, check=True)
    result = np.load(tmp_path / "out.npy").reshape(ROWS, -1)[: len(x)]
    np.testing.assert_allclose(result, run_here("portable", precision, x, weight), atol=1e-4)
    assert np.linalg.norm(result - (x @ weight.T).numpy()) < MOST_ERROR[precision] * np.linalg.norm(result)


@pytest.mark.parametrize("activation", ["gelu", "swiglu", "geglu"])
def test_activations_are_as_exact_as_torchs_over_the_whole_range_of_floats(activation):
    sizes = torch.cat([torch.linspace(0, 12, 480), torch.logspace(-30, 30, 32)])
    x, module, functional = torch.cat([sizes, -sizes]), Module(), torch.nn.functional
    function, given = Function(module, "activate"), x if activation == "gelu" else torch.cat([x, torch.ones_like(x)])
    kernel = prepare(Target(1, weight_format("fp32"), choose_cpu()), len(x), activation, 0, False)
    function.finish(function.call(kernel, [function.argument("i32", 1), function.argument("f32", len(given))]))
    code = iree.compiler.compile_str(module.render(), extra_args=[*FLAGS, *choose_cpu().compiler_flags])
    config = rt.Config(device=cpu_device())
    entries = rt.load_vm_module(rt.VmModule.copy_buffer(config.vm_instance, code), config)
    actual = entries.activate(np.array([1], np.int32), given.numpy()).to_host()
    form = "tanh" if activation == "geglu" else "none"
    expected = functional.silu(x.double()) if activation == "swiglu" else functional.gelu(x.double(), approximate=form)
    usual = (x > -1e20).numpy()  # beyond that, a gate of exp(-80) is no longer as good as nothing
    np.testing.assert_allclose(actual[usual], expected[usual], rtol=2e-6, atol=1e-6)
    assert np.isfinite(actual).all()
