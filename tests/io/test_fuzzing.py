"""A quick, seeded part of `make fuzz`."""

import pytest
from fuzzing import TARGETS, run_case


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_generated_input_gives_python_s_rows_or_a_refusal(target):
    for seed in range(40):
        run_case(target, seed)
