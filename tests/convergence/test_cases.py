from support.cases import check_case, each_case


@each_case("convergence")
def test_case(path):
    check_case(path)


@each_case("gpu")
def test_gpu_case(path):
    check_case(path)
