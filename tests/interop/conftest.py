import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from tools import product
from tools.kafka.cluster import Cluster
from tools.kafka.security import AWS_REGION

pytest.register_assert_rewrite(
    "tests.interop.lake", "tests.interop.pipeline", "tests.interop.vendors"
)

from tests.interop.pipeline import Pipeline  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def no_real_aws() -> Iterator[None]:
    """Keeps tests from finding real AWS credentials, locally or in instance metadata."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_REGION", AWS_REGION)
        yield


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """A secured broker private to this suite, which tests may restart and inspect."""
    # The broker runs in its own process session, so SIGTERM must raise for cleanup to stop it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    started = Cluster.start(tmp_path_factory.mktemp("kafka"), secure=True)
    yield started
    started.stop()


@pytest.fixture(scope="session")
def registry() -> Iterator[str]:
    with product.sample_registry(product.binary()) as url:
        yield url


@pytest.fixture
def pipeline(request: pytest.FixtureRequest, registry: str, tmp_path: Path) -> Iterator[Pipeline]:
    """Uses the suite's broker if the test asks for `cluster`, else LAKEKEY_TEST_BROKER if set."""
    broker = os.environ.get("LAKEKEY_TEST_BROKER")
    if not broker or "cluster" in request.fixturenames:
        broker = request.getfixturevalue("cluster").bootstrap()
    made = Pipeline(broker, registry, tmp_path)
    yield made
    made.close()
