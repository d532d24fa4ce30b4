from tests.support.harnesses import harness_for  # noqa: F401
