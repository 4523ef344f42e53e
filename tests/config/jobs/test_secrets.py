import pytest

from hostwise_config.jobs.merging import build_job
from hostwise_config.secrets import Vault, masked, seal_settings
from hostwise_core.errors import HostwiseError, InputError

VAULT = Vault("a key")
PASSWORDS = [
    {"password": "hunter2"},
    {"basic_auth": "me:hunter2"},
    {"basic_auth": "hunter2:x"},
    {"username": "hunter2", "password": "x"},
    {"proxy": "http://me:hunter2@proxy.example:3128"},
    {"headers": {"X-Api-Key": "hunter2"}},
]
COOKIES = [{"cookies": {"id": "hunter2"}}, {"headers": {"Cookie": "id=hunter2"}}]


def settings_with(keys):
    return build_job({"seeds": [{"url": "example.org"} | keys]}, {}).seeds[0].settings


@pytest.mark.parametrize("text", ["", "pässword", "sealed:v1:AAAA"])
def test_what_is_sealed_comes_back(text):
    assert VAULT.unseal(VAULT.seal(text)) == text


def test_only_the_same_key_unseals():
    sealed = VAULT.seal("x")
    for vault, text in [(Vault("another"), sealed), (Vault(None), sealed), (VAULT, sealed[:-4])]:
        with pytest.raises(HostwiseError, match=r"secrets\.key"):
            vault.unseal(text)
    assert Vault(None).unseal("plain") == "plain"


@pytest.mark.parametrize("keys", PASSWORDS + COOKIES)
def test_no_secret_is_left_readable(keys):
    settings = settings_with(keys)
    assert "hunter2" not in seal_settings(settings, VAULT).model_dump_json() + masked(settings).model_dump_json()
    assert "hunter2" in settings.model_dump_json()


@pytest.mark.parametrize("keys", PASSWORDS + COOKIES)
def test_a_password_or_a_cookie_needs_a_key(keys):
    with pytest.raises(InputError, match=r"secrets\.key"):
        seal_settings(settings_with(keys), Vault(None))


def test_a_job_cannot_have_anothers_secret_unsealed():
    stolen = VAULT.seal("hunter2")
    sealed = seal_settings(settings_with({"password": stolen, "headers": {"X-Note": stolen}}), VAULT)
    assert [VAULT.unseal(sealed.password), VAULT.unseal(sealed.headers["X-Note"])] == [stolen, stolen]


def test_a_job_cannot_have_anothers_secret_unsealed_as_a_user_name():
    stolen = VAULT.seal("hunter2")
    keys = {"username": stolen, "basic_auth": {"username": stolen, "password": "x"}}
    sealed = seal_settings(settings_with(keys), VAULT)
    assert [VAULT.unseal(sealed.username), VAULT.unseal(sealed.basic_auth.username)] == [stolen, stolen]
