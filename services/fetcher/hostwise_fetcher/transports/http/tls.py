"""TLS as browsers do it, including the fetching of intermediate certificates that a server leaves out (RFC 5280)."""

from __future__ import annotations

import asyncio
import re
import ssl
import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from hostwise_config.settings.network import Http
from hostwise_core.caches import BoundedCache
from hostwise_core.errors import InputError
from hostwise_core.urls import is_address
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

if TYPE_CHECKING:
    from cryptography.x509 import Certificate
    from cryptography.x509.verification import PolicyBuilder, Store

UNKNOWN_ISSUER = (20, 21)  # OpenSSL's codes

_LEGACY_SERVER_CONNECT = 0x4  # `ssl` names it from Python 3.12 on
_MAX_INTERMEDIATES = 3
_CACHE_BYTES = 4_000_000
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


def untrusted(host: str, fault: str) -> FetchError:
    message = f"the certificate of {host} is not trusted: {fault} (see http.ca_file and http.verify_tls)"
    return FetchError(Reason.TLS_ERROR, message, final=True)


class Tls:
    def __init__(self, settings: Http) -> None:
        self._ca_file = settings.ca_file
        self._contexts: dict[tuple[bool, bool], ssl.SSLContext] = {}
        self._downloads: BoundedCache[str, bytes] = BoundedCache(_CACHE_BYTES)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        if settings.ca_file:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(settings.ca_file)
            except OSError as error:
                fault = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
                raise InputError(f"http.ca_file: cannot use {settings.ca_file}: {fault}") from None

    def context(self, *, verify: bool, http2: bool) -> ssl.SSLContext:
        if context := self._contexts.get((verify, http2)):
            return context
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
        if verify:
            context.load_default_certs()
            if self._ca_file:
                context.load_verify_locations(self._ca_file)
        else:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        # Browsers offer some ciphers that Python's list lacks, and open servers without secure renegotiation.
        context.set_ciphers("DEFAULT")
        context.options |= _LEGACY_SERVER_CONNECT | ssl.OP_NO_RENEGOTIATION
        self._contexts[verify, http2] = context
        return context

    async def verify(self, host: str, certificate: bytes, download: Callable[[str], Awaitable[bytes]]) -> None:
        """Raises FetchError unless the issuers that the certificate names lead to a trusted root.

        OpenSSL is not given them: Python could only add them to its trusted certificates.
        """
        from cryptography import x509
        from cryptography.x509.verification import VerificationError

        try:
            name = x509.IPAddress(ip_address(host)) if ":" in host or is_address(host) else x509.DNSName(host)
            verifier = self._policy().build_server_verifier(name)
            chain, fault = [x509.load_der_x509_certificate(certificate)], "its issuer is unknown"
            for _ in range(_MAX_INTERMEDIATES):
                if not (urls := _issuer_urls(chain[-1])):
                    break
                try:
                    chain += await self._issuers(host, urls[0], download)
                except (FetchError, ValueError):
                    if len(urls) == 1:
                        raise
                    chain += await self._issuers(host, urls[1], download)  # some authorities name a mirror
                try:
                    verifier.verify(chain[0], chain[1:])
                    return
                except VerificationError as error:
                    fault = f"{error!s:.200}"
        except (ValueError, x509.DuplicateExtension, x509.InvalidVersion, x509.UnsupportedGeneralNameType):
            fault = "its issuer is unknown, and the chain cannot be read"
        raise untrusted(host, fault)

    async def _issuers(self, host: str, url: str, download: Callable[[str], Awaitable[bytes]]) -> list[Certificate]:
        async with self._locks.setdefault(url, asyncio.Lock()):
            try:
                data = self._downloads.get(url) or await download(url)
            except FetchError as error:
                message = f"{host} leaves out an intermediate certificate, and {url:.200} failed: {error.message}"
                raise FetchError(Reason.TLS_ERROR, message, final=error.final) from None
            certificates = _certificates(data)
            self._downloads.put(url, data, len(url) + len(data))
        return certificates

    def _policy(self) -> PolicyBuilder:
        """The Web PKI's rules, less two on what may be marked critical. Browsers overlook those too."""
        from cryptography import x509
        from cryptography.x509.verification import Criticality, ExtensionPolicy, PolicyBuilder

        def check_usage(_policy: object, _certificate: object, usages: x509.ExtendedKeyUsage | None) -> None:
            if usages is not None and x509.oid.ExtendedKeyUsageOID.SERVER_AUTH not in usages:
                raise ValueError("it is not for a web server")

        for_site = (
            ExtensionPolicy.webpki_defaults_ee()
            .require_present(x509.SubjectAlternativeName, Criticality.AGNOSTIC, None)
            .may_be_present(x509.ExtendedKeyUsage, Criticality.AGNOSTIC, check_usage)
        )
        builder = PolicyBuilder().store(self._roots)
        return builder.extension_policies(ca_policy=ExtensionPolicy.webpki_defaults_ca(), ee_policy=for_site)

    @cached_property
    def _roots(self) -> Store:
        from cryptography import x509
        from cryptography.x509.verification import Store

        system = ssl.get_default_verify_paths()
        files = [Path(name) for name in (system.cafile, self._ca_file) if name]
        files += Path(system.capath).glob("*.[0-9]") if system.capath else ()
        roots = []
        with warnings.catch_warnings(action="ignore"):  # about old roots' serial numbers
            for pem in {pem for file in files if file.is_file() for pem in _PEM.findall(file.read_bytes())}:
                with suppress(ValueError):
                    roots.append(x509.load_pem_x509_certificate(pem))
        return Store(roots)


def _issuer_urls(certificate: Certificate) -> list[str]:
    """As in browsers, only http is used: https could need a missing certificate in its turn."""
    from cryptography import x509

    urls = []
    with suppress(x509.ExtensionNotFound):
        for access in certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value:
            url = str(access.access_location.value)
            if access.access_method == x509.oid.AuthorityInformationAccessOID.CA_ISSUERS and url.startswith("http://"):
                urls.append(url)
    return urls


def _certificates(data: bytes) -> list[Certificate]:
    """Authorities publish one in DER, a PKCS #7 bundle, or PEM."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import pkcs7

    if _PEM.search(data):
        return x509.load_pem_x509_certificates(data)
    try:
        return [x509.load_der_x509_certificate(data)]
    except ValueError:
        return pkcs7.load_der_pkcs7_certificates(data)
