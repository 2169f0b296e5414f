import ctypes

from jetwright.verify.smoke.on_target.kit import check, expect, expect_equal, subject

squares = ctypes.CDLL(str(subject.folder / "lib/libsquares.so"))


@check()
def on_the_cpu():
    expect_equal("the sum of the first ten squares", squares.squares_on_cpu(10), 385)


@check()
def libraries():
    expect(squares.cupti_version() > 0, "CUPTI does not answer")
    expect(squares.cublas_major() > 0, "cuBLAS does not answer")
    ctypes.CDLL("libnvToolsExt.so.1")


@check(gpu=True)
def on_the_gpu():
    expect_equal("the sum of the first ten squares", squares.squares_on_gpu(10), 385)
