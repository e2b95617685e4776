from support.cases import check_case, each_case


@each_case("lanes")
def test_case(path):
    check_case(path)
