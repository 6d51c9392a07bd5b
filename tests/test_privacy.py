import hmac

import pytest

from inference_events import Privacy


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        (
            "a name we expect to hash",
            "d084a8b6da6a6a1c097cdc9ffea95e1546da4647352113ed77cbe7b4192e6d73",
        ),
        ("another_name", "0b74613c872e79aba11e06eda3538f2b646eb2b459e75087829ea500bd703d0b"),
        ("3DBall", "7fb08c31c9c1eb51cb6e40d0b764d4a18e77d367627c0a6072d9d128fd5e3b6b"),
    ],
)
def test_a_name_is_hashed_as_unity_hashes_it(name, digest):
    assert Privacy().hash(name) == digest


def test_a_secret_key_hashes_unitys_hex_digits_once_more_so_that_events_still_join():
    public, secret = Privacy().hash("3DBall"), Privacy("secret")
    expected = hmac.digest(b"secret", public.encode(), "sha256").hex()
    assert secret.hash("3DBall") == secret.rehash(public) == expected


def test_a_key_is_told_apart_without_being_shown():
    assert Privacy().hash_key_id is None
    assert Privacy("one").hash_key_id != Privacy("two").hash_key_id
    assert "hunter2" not in repr(Privacy("hunter2"))


def test_file_names_that_are_not_unicode_still_get_their_own_hashes():
    assert Privacy().hash("caf\udce9") != Privacy().hash("caf\udce8")


@pytest.mark.parametrize(
    ("setting", "kept"), [("1", True), ("True", True), ("0", False), ("", False)]
)
def test_names_are_kept_only_when_asked(monkeypatch, setting, kept):
    monkeypatch.setenv("INFERENCE_EVENTS_KEEP_NAMES", setting)
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", "")
    assert Privacy.from_environment() == Privacy(None, keep_names=kept)
    assert Privacy.from_environment(keep_names=True).keep_names
