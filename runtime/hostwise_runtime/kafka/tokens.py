"""Where an OAUTHBEARER client gets its tokens."""

import pkgutil
import re
from collections.abc import Callable

from hostwise_config.settings.cluster import Kafka
from hostwise_core.errors import InputError

Token = tuple[str, float]
"""With the Unix time at which it expires."""


def token_source(settings: Kafka) -> Callable[[], Token] | None:
    """None if librdkafka gets them itself, as `kafka.properties` tells it to."""
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        return _signed_for_msk(settings)
    if not settings.token_provider:
        return None
    try:
        provider: Callable[[], Token] = pkgutil.resolve_name(settings.token_provider)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"kafka.token_provider: cannot load {settings.token_provider}: {error}") from None
    return provider


def _signed_for_msk(settings: Kafka) -> Callable[[], Token]:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError:
        raise InputError("kafka.sasl_mechanism=AWS_MSK_IAM needs the extra `aws`: pip install '.[aws]'") from None
    in_name = re.search(r"\.([a-z0-9-]+)\.amazonaws\.com", settings.bootstrap_servers)
    if not (region := settings.aws_region or (in_name and in_name[1])):
        raise InputError("set kafka.aws_region, since the brokers' names do not show their region")

    def sign() -> Token:
        token, expiry_millis = MSKAuthTokenProvider.generate_auth_token(region)
        return token, expiry_millis / 1000

    return sign
