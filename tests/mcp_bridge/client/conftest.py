import pytest

from tests.checkouts import Checkout, unused_address


@pytest.fixture
def alone(tmp_path):
    """A checkout whose server is away."""
    return Checkout(tmp_path, unused_address())
