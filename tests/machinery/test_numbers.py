"""Numbers in the prose: checks, and the rule for unchecked decimals."""

import pytest

from literate.page import splice
from literate.parse import parse
from literate.run import faults_of, run_page


def faults(prose, code="pass"):
    page = parse(f"```python\nimport numpy as np\n{code}\n```\n\n{prose}\n")
    return [fault.message for fault in faults_of(page, run_page(page))]


@pytest.mark.parametrize(
    ("prose", "right", "wrong"),
    [
        ("0.04@", "0.0449", "0.0451"),
        ("0.040@", "0.0404", "0.0406"),
        ("0.13@", "0.125", "0.1249"),
        ("0.12@", "0.125", "0.1251"),
        ("63@", "np.int64(63)", "64"),
        ("1@", "np.array(1.0)", "True"),
        ("1@", "np.float32(1)", "np.array([1])"),
        ("1@", "1", "'1'"),
        ("0@", "0", "np.nan"),
        ("-2.5@", "-2.5", "2.5"),
        ("(−2.5@)", "-2.5", "2.5"),
        ("is –2.5@", "-2.5", "2.5"),
        (r"$x\approx-2.5@$", "-2.5", "2.5"),
        ("$1-2.5@$", "2.5", "-2.5"),
        ("1<!--quoted-->-2.5@", "2.5", "-2.5"),
        ("1–2.5@", "2.5", "-2.5"),
        ("12,345@", "12345", "345"),
        ("$12{,}345.6@$", "12345.6", "345.6"),
        ("63%@", "0.634", "63"),
        (r"$6.3\,\%@$", "0.063", "0.064"),
        ("1.4e-7@", "1.44e-7", "1.46e-7"),
        (r"$1.4 \times 10^{-7}@$", "1.44e-7", "1.4e7"),
        (r"$-3\cdot10^5@$", "-3.2e5", "-3.6e5"),
        ("1.4 × 10⁻¹⁷@", "1.4e-17", "1.4e-7"),
        ("1.4 × 10<sup>−7</sup>@", "1.4e-7", "1.4"),
        ("$10^{-7}@$", "1e-7", "1e-6"),
        ("**0.63**@", "0.63", "0.64"),
        ("$p = 0.63$@", "0.63", "0.64"),
        ("[0.63@](page.md)", "0.63", "0.64"),
    ],
)
def test_a_check_holds_to_the_precision_shown(prose, right, wrong):
    prose = prose.replace("@", "<!--= x -->")
    assert faults(prose, f"x = {right}") == []
    [message] = faults(prose, f"x = {wrong}")
    assert message.startswith("The page says")


def test_a_check_sees_the_namespace_at_its_own_place():
    prose = "1<!--= x -->\n\n```python\nx = 2\n```\n\n2<!--= x -->"
    assert faults(prose, "x = 1") == []


@pytest.mark.parametrize(
    ("prose", "message"),
    [
        ("0.5<!--= round(0.5, 1) -->", "could never fail"),
        ("5 <!--= x -->", "No number stands"),
        ("five<!--quoted-->", "No number stands"),
        ("5<!--= x + -->", "Cannot read the check"),
        ("5<!--= x + 0 * rng.random() -->", "draws random numbers"),
        ("5<!--= x + 0 * np.exp(-np.exp(1e9)) -->", "overflow"),
    ],
)
def test_a_malformed_check_says_why(prose, message):
    [fault] = faults(prose, "x = 5\nrng = np.random.default_rng(1)")
    assert message in fault


@pytest.mark.parametrize(
    ("prose", "code"),
    [
        ("It is 0.5.", "x = 0.5"),
        ("−0.5", "x = -0.5"),
        ("2.5%", "x = [2.5, 97.5]"),
        (r"$1.5 \times 10^{-7}$", "x = 1.5e-07"),
        ("0.5", "x = '# 0.5'"),
        ("0.5<!--quoted-->", "pass"),
        ("`3.11` and ``a ` 0.5<!--= x -->``", "pass"),
        ("[CC BY 4.0](https://example.org/4.0_(a)) <https://example.org/1.5>", "pass"),
        ("[CC BY 4.0][cc]\n\n[cc]: https://example.org/4.0", "pass"),
        ("<!-- 0.5 -->\n\n1. A list.\n2. It ends with 3.", "pass"),
        ("```r\nx <- 0.5\n```", "pass"),
    ],
)
def test_these_decimals_need_no_check(prose, code):
    assert faults(prose, code) == []


@pytest.mark.parametrize(
    ("prose", "code"),
    [
        ("0.5", "x = 10.5"),
        ("0.5", "x = 0.55"),
        ("0.5", "x = -0.5"),
        ("-0.5", "x = 0.5"),
        ("1.5", "x = 1.5e-7"),
        ("0.5", "x = 1  # 0.5"),
        ("6.2", "x = f'{1:6.2f}'"),
        ("P = .05", "pass"),
        ("## It is 0.5", "pass"),
        ("[0.5, 1]", "pass"),
        ("$[0.5](x)$", "pass"),
        ("a < 0.5 and b > 1", "pass"),
        ("0.5\n\n```text\n0.5\n```", "pass"),
        ("A lone `\n\n0.5\n\nand another `", "pass"),
    ],
)
def test_these_decimals_are_unchecked(prose, code):
    [message] = faults(prose, code)
    assert message.startswith("Unchecked number")


def test_marks_are_stripped_except_from_code():
    text = "1<!--= a --> $2<!--quoted-->$ `3<!--= c -->` <!-- a remark -->"
    cuts = [(mark.start, mark.end, "") for mark in parse(text).marks]
    assert splice(text, cuts) == "1 $2$ `3<!--= c -->` <!-- a remark -->"
