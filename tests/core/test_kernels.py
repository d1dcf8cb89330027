from objatlas.core.kernels import kernel


def test_a_kernel_runs_where_no_cache_can_be_kept():
    made = {}
    exec("def double(x): return 2 * x", made)  # With no file, Numba finds no place for one.
    assert kernel(made["double"])(21) == 42
