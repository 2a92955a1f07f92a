from jobs.ink_validation.report.precision import shown_gap, shown_level


def test_a_figure_has_the_decimals_that_its_interval_supports():
    assert shown_level(0.71234, (0.51234, 0.88765)) == "0.71 (0.51 to 0.89)"
    assert shown_level(0.95891, (0.94912, 0.96603)) == "0.9589 (0.9491 to 0.9660)"
    assert shown_gap(0.24321, (-0.11234, 0.59876)) == "+0.24 (−0.11 to +0.60)"


def test_a_figure_with_no_interval_never_rounds_to_perfect():
    assert shown_level(0.71234, None) == "0.712"
    assert shown_level(0.99996, None) == "0.99996"
