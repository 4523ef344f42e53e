import ssl

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key, pkcs7

from devtools.web import Reply
from hostwise_config.settings.network import Http
from hostwise_fetcher.transports.http.tls import Tls


def loaded(pem):
    return x509.load_pem_x509_certificate(pem.bytes())


def naming_its_issuer(certificate, issuer, *urls):
    method = x509.AuthorityInformationAccessOID.CA_ISSUERS
    where = [x509.AccessDescription(method, x509.UniformResourceIdentifier(url)) for url in urls]
    builder = x509.CertificateBuilder(
        certificate.issuer, certificate.subject, certificate.public_key(), certificate.serial_number,
        certificate.not_valid_before_utc.replace(tzinfo=None), certificate.not_valid_after_utc.replace(tzinfo=None),
        list(certificate.extensions),
    ).add_extension(x509.AuthorityInformationAccess(where), critical=False)  # fmt: skip
    return builder.sign(load_pem_private_key(issuer.private_key_pem.bytes(), None), hashes.SHA256())


@pytest.fixture
def published(serve):
    return serve({}, hosts=2)


@pytest.fixture
def leaf_only(serve, published, tmp_path):
    """A site that sends its own certificate alone. The issuer's is published on another address."""

    def start(issuer, name="127.1.0.1", encode=lambda certificate: certificate.public_bytes(Encoding.DER), first=()):
        published.site["/ca"] = Reply(encode(loaded(issuer.cert_pem)))
        issued = issuer.issue_cert(name)
        leaf = naming_its_issuer(loaded(issued.cert_chain_pems[0]), issuer, *first, f"{published.origins[1]}/ca")
        (tmp_path / "leaf.pem").write_bytes(leaf.public_bytes(Encoding.PEM) + issued.private_key_pem.bytes())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "leaf.pem")
        return serve({"/": Reply("page", close=True, headers={"Connection": "close"})}, tls=context)

    return start


@pytest.fixture
def client(new_client, ca_file):
    return new_client(http={"ca_file": ca_file})


@pytest.mark.parametrize(
    "encode",
    [
        lambda certificate: certificate.public_bytes(Encoding.DER),
        lambda certificate: certificate.public_bytes(Encoding.PEM),
        lambda certificate: pkcs7.serialize_certificates([certificate], Encoding.DER),
    ],
    ids=["DER", "PEM", "PKCS7"],
)
def test_a_missing_intermediate_is_fetched_once(leaf_only, published, authority, client, encode):
    web = leaf_only(authority.create_child_ca(), encode=encode)
    assert [client.send(web.origins[0]).body for _ in range(2)] == [b"page"] * 2
    assert published.targets(1) == ["/ca"]


@pytest.mark.parametrize("reply", [Reply(status=404), Reply("<p>For sale")])
def test_an_issuers_second_address_is_tried(leaf_only, published, authority, client, reply):
    published.site["/old"] = reply
    web = leaf_only(authority.create_child_ca(), first=[f"{published.origins[1]}/old"])
    assert client.send(web.origins[0]).body == b"page"


def test_two_missing_intermediates_are_fetched(leaf_only, published, authority, client):
    upper = authority.create_child_ca()
    published.site["/upper"] = Reply(loaded(upper.cert_pem).public_bytes(Encoding.DER))
    web = leaf_only(
        upper.create_child_ca(),
        encode=lambda lower: naming_its_issuer(lower, upper, f"{published.origins[1]}/upper").public_bytes(
            Encoding.DER
        ),
    )
    assert client.send(web.origins[0]).body == b"page"


@pytest.mark.parametrize("fault", ["own root", "other root", "other name", "junk"])
def test_fetching_makes_no_bad_certificate_trusted(leaf_only, authority, client, fault):
    web = {
        "own root": lambda: leaf_only(trustme.CA()),
        "other root": lambda: leaf_only(trustme.CA().create_child_ca()),
        "other name": lambda: leaf_only(authority.create_child_ca(), "other.test"),
        "junk": lambda: leaf_only(authority.create_child_ca(), encode=lambda _: b"junk"),
    }[fault]()
    errors = [client.failure(web.origins[0]) for _ in range(2)]
    assert ({(error.reason, error.final) for error in errors}, web.log) == ({("tls_error", True)}, [])


def test_the_guard_applies_to_the_issuers_address(leaf_only, published, authority, new_client, ca_file):
    client = new_client(http={"ca_file": ca_file, "allow_networks": ["127.1.0.1/32"]})
    error = client.failure(leaf_only(authority.create_child_ca()).origins[0])
    assert ("not a public address" in error.message, published.log) == (True, [])


def test_an_authority_that_is_away_is_tried_again(leaf_only, published, authority, client):
    web = leaf_only(authority.create_child_ca())
    certificate, published.site["/ca"] = published.site["/ca"], Reply(status=503)
    assert not client.failure(web.origins[0]).final
    published.site["/ca"] = certificate
    assert client.send(web.origins[0]).body == b"page"


def test_a_server_without_secure_renegotiation_is_accepted():
    """OpenSSL cannot play such a server, so this sends the first message of one, which has no extensions."""
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    connection = Tls(Http()).context(verify=True, http2=False).wrap_bio(incoming, outgoing, server_hostname="a.test")
    with pytest.raises(ssl.SSLWantReadError):
        connection.do_handshake()
    hello = b"\3\3" + bytes(range(32)) + b"\0" + b"\xc0\x2f" + b"\0"  # TLS 1.2, no session, a cipher, no compression
    incoming.write(b"\x16\3\3\0%c\2\0\0%c%s" % (len(hello) + 4, len(hello), hello))
    with pytest.raises(ssl.SSLWantReadError):  # It waits for the certificate, where it would have refused.
        connection.do_handshake()
