"""What a program sees of its GPU, and the ways in which PyTorch leads to a kernel."""

import copy
import gc
import pickle
import threading

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from numba import cuda
from torch.utils.checkpoint import checkpoint


@triton.jit
def double_kernel(source, result, count):
    places = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(result + places, 2 * tl.load(source + places, mask=places < count), mask=places < count)


def double(source):
    assert source.is_cuda
    result = torch.empty_like(source)
    double_kernel[(triton.cdiv(source.numel(), 64),)](source.contiguous(), result, source.numel())
    return result


def test_results_stay_on_their_device_and_moves_copy():
    host = torch.arange(4.0)
    for moved in (host.cuda(), host.to("cuda:0"), host.to(0), torch.as_tensor(host, device="cuda")):
        assert (moved + 1).half().device == torch.device("cuda", 0)
        assert moved.to("cuda") is moved and not moved.cpu().is_cuda and host.to(moved).is_cuda
        moved.cpu().zero_()
        assert double(moved).tolist() == [0, 2, 4, 6]
        moved.zero_()
    assert host.tolist() == [0, 1, 2, 3] and host.device.type == "cpu"
    assert torch.zeros(1).new_ones(1, device="cuda").is_cuda and copy.deepcopy(moved).is_cuda
    assert not torch.from_numpy(np.zeros(4)).copy_(moved).is_cuda
    with torch.device("cuda"):
        assert torch.ones(2).is_cuda
    assert torch.rand(2, generator=torch.Generator("cuda"), device="cuda").is_cuda


def test_a_cpu_tensor_is_rejected_as_on_a_gpu():
    with pytest.raises(ValueError, match="cpu tensor"):
        double_kernel[(1,)](torch.ones(4), torch.ones(4), 4)


def test_queries_and_waits():
    assert torch.cuda.is_available() and torch.cuda.device_count() == 1
    assert torch.cuda.get_device_capability() == (9, 0)
    assert torch.cuda.get_device_properties("cuda").multi_processor_count > 0
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with torch.cuda.device(0):
        start.record()
        double(torch.ones(100, device="cuda"))
        end.record()
    torch.cuda.synchronize()
    assert end.query() and start.elapsed_time(end) >= 0


def test_memory_is_used_again_and_resized():
    for count in range(1, 40):
        values = torch.full((count,), 1.0, device="cuda")
        assert double(values).sum() == 2 * count
        assert double(values.resize_(5 * count).fill_(2)).sum() == 20 * count
        gc.collect(0)


def test_what_pytorch_writes_between_launches_counts_as_written():
    values = torch.empty(128, device="cuda")
    double_kernel[(1,)](torch.ones(64, device="cuda"), values, 64)
    values[64:] = 3
    assert double(values).sum() == 64 * 4 + 64 * 6


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, source):
        return double(source)

    @staticmethod
    def backward(context, gradient):
        return double(gradient.contiguous())


def test_autograd_and_an_optimiser():
    model = torch.nn.Linear(3, 2).cuda()
    with torch.autocast("cuda"):
        assert model(torch.ones(3, device="cuda")).dtype == torch.float16
    Double.apply(model(torch.ones(3, device="cuda"))).sum().backward()
    torch.testing.assert_close(model.bias.grad, torch.full((2,), 2.0, device="cuda"))
    torch.optim.Adam(model.parameters()).step()
    on_host = torch.ones(2, requires_grad=True)
    (on_host * 3).sum().backward()
    torch.testing.assert_close(on_host.grad, torch.full((2,), 3.0))


def test_the_gradient_of_a_norms_weights_is_summed_in_float():
    rows = torch.ones(5000, 2, dtype=torch.float16, device="cuda")
    norm = torch.nn.LayerNorm(2).half().cuda()
    norm(rows).backward(rows)
    assert norm.bias.grad.tolist() == [5000, 5000]


def test_a_custom_operator_under_torch_compile():
    @torch.library.custom_op("tests::double", mutates_args=(), device_types="cuda")
    def operator(source: torch.Tensor) -> torch.Tensor:
        return double(source)

    assert torch.compile(lambda it: operator(it) + 1)(torch.ones(2, device="cuda")).tolist() == [3, 3]


def test_another_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(double(torch.ones(2, device="cuda")).tolist()))
    thread.start()
    thread.join()
    assert results == [[2, 2]]


def test_numba_takes_a_tensor():
    @cuda.jit
    def add_index(values):
        values[cuda.grid(1)] += cuda.grid(1)

    values = torch.ones(4, device="cuda")
    add_index[1, 4](values)
    assert values.tolist() == [1, 2, 3, 4]


def test_a_backward_pass_runs_in_the_stream_of_its_forward_pass():
    class Saves(torch.autograd.Function):
        @staticmethod
        def forward(context, source):
            context.doubled = double(source)
            return source.clone()

        @staticmethod
        def backward(context, gradient):
            return double(context.doubled)

    source = torch.ones(2, device="cuda", requires_grad=True)
    with torch.cuda.stream(torch.cuda.Stream()):
        total = Saves.apply(source).sum()
    total.backward()
    assert double(source.grad).tolist() == [8, 8]


def test_a_blocking_copy_waits_for_the_current_stream():
    doubled = double(torch.ones(2, device="cuda"))
    torch.ones(1).cuda()
    with torch.cuda.stream(torch.cuda.Stream()):
        doubled.record_stream(torch.cuda.current_stream())
        assert double(doubled).tolist() == [4, 4]


def test_checkpoints():
    source = torch.zeros(2, device="cuda", requires_grad=True)
    for use_reentrant in (False, True):
        checkpoint(
            lambda it: Double.apply(it.exp()).sin(), source, use_reentrant=use_reentrant
        ).sum().backward()
    torch.testing.assert_close(source.grad, 4 * torch.full_like(source, 2).cos())


def test_the_state_of_autocast():
    class Widens(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(context, source):
            return source @ source

    with torch.autocast("cuda", torch.bfloat16):
        assert torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda") == torch.bfloat16
        assert Widens.apply(torch.ones(2, 2, device="cuda").half()).dtype == torch.float32
    assert not torch.is_autocast_enabled() and not torch.is_autocast_enabled("cpu")


def test_files_keep_a_tensors_device(tmp_path):
    torch.save([torch.ones(2, device="cuda"), torch.ones(2)], tmp_path / "saved")
    for location, expected in ((None, [True, False]), ("cuda", [True, True]), ("cpu", [False, False])):
        assert [each.is_cuda for each in torch.load(tmp_path / "saved", location)] == expected
    assert double(pickle.loads(pickle.dumps(torch.ones(2, device="cuda")))).tolist() == [2, 2]


def test_pinned_memory_is_within_a_kernels_reach():
    (batch,) = torch.utils.data.DataLoader(torch.ones(2), batch_size=2, pin_memory=True)
    result = torch.empty(2, pin_memory=True)
    assert batch.is_pinned() and not batch.is_cuda and not batch.clone().is_pinned()
    double_kernel[(1,)](batch, result, 2)
    torch.accelerator.synchronize()
    assert result.tolist() == [2, 2]


def test_vmap():
    assert double(torch.vmap(torch.neg)(torch.ones(2, device="cuda"))).tolist() == [-2, -2]


def test_the_distance_between_two_tensors_may_be_an_offset():
    @triton.jit
    def mark(base, distances):
        tl.store(base + tl.load(distances), 1)

    base, other = torch.zeros(4, device="cuda"), torch.zeros(4, device="cuda")
    mark[(1,)](base, torch.tensor([(other.data_ptr() - base.data_ptr()) // 4], device="cuda"))
    assert other.tolist() == [1, 0, 0, 0]


def test_a_scatter_may_repeat_a_value_or_come_back_to_an_address():
    @triton.jit
    def scatter(ids, rows):
        for step in range(2):
            chosen = tl.load(ids + tl.arange(0, 4)[:, None])
            tl.store(rows + chosen * 512 + tl.arange(0, 512), step + chosen)

    rows = torch.zeros(2, 512, device="cuda")
    scatter[(1,)](torch.tensor([0, 1, 1, 0], device="cuda"), rows)
    assert rows.sum(1).tolist() == [512, 1024]


def test_types_by_name():
    on_gpu = torch.ones(2, device="cuda").half()
    assert on_gpu.type() == "torch.cuda.HalfTensor" and on_gpu.type(torch.int32).is_cuda
    assert double(torch.ones(2).type(on_gpu.type())).dtype == torch.float16
    assert not on_gpu.type(torch.FloatTensor).is_cuda
