"""How tables say that a row is true or false."""

TRUTH_VALUES = {
    **dict.fromkeys(
        ["1", "+1", "1.0", "true", "t", "yes", "y", "positive", "pos", "correct"], True
    ),
    **dict.fromkeys(["0", "-1", "0.0", "-1.0", "false", "f", "no", "n"], False),
    **dict.fromkeys(["negative", "neg", "incorrect", "wrong"], False),
}
