"""Right and wrong kernels in CUDA, HIP, OpenCL and SYCL's style, at -O0 and -O2."""

from pathlib import Path

from support.labelled import check_build, each_build


@each_build((Path(__file__).parent / "sources").glob("*.c*"))
def test_only_the_bad_kernels_are_reported(path, flags):
    findings = check_build(path, flags)
    assert all(each.rule.startswith("convergence/") for each in findings)
