"""Where credentials, the region and the endpoint come from, and where secrets never go."""

import json
import os
import ssl
import subprocess
import time
from pathlib import Path

import pytest
from support.cues import Cues
from support.files import write
from support.s3 import KEY_ID, REGION, SECRET
from support.s3_proxy import refusal

KEYS = f"aws_access_key_id = {KEY_ID}\naws_secret_access_key={SECRET}\n"
WRONG_KEYS = "aws_access_key_id = nobody\naws_secret_access_key = nothing\n"


@pytest.fixture
def url(bucket, monkeypatch):
    """An object of one word. The environment has no keys."""
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    return bucket.put("in", "word\n")


def write_aws(name, text):
    write(Path.home() / ".aws" / name, text)


def check_reads(millrace, url, **env):
    assert millrace.run("wc", url, env=env).stdout == b"word\t1\n"


def test_a_public_bucket_is_read_unsigned(millrace, bucket, proxy, url):
    assert "no credentials were found" in millrace.run("wc", url, status=1).message
    bucket.allow_anyone("s3:GetObject")
    check_reads(millrace, url)
    check_reads(millrace, bucket.put("result/part-00000", "word\n"))
    assert millrace.run("wc", bucket.put("empty", "")).stdout == b""
    bucket.allow_anyone("s3:GetObject", "s3:ListBucket")
    check_reads(millrace, bucket.url("i*"))
    assert not any("authorization" in request.headers for request in proxy.requests)
    assert all("x-amz-content-sha256" in request.headers for request in proxy.requests)


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"])
def test_profiles_come_from_both_files(millrace, url, start, end):
    def save(name, text):
        write_aws(name, start + text.replace("\n", end))

    save("credentials", f"[default]\n{KEYS}\n# [work]\n[other]\n{WRONG_KEYS}")
    save("config", f"[profile  work] ; mine\ns3 =\n  aws_access_key_id = no\n{KEYS}")
    check_reads(millrace, url)
    check_reads(millrace, url, AWS_PROFILE="work")
    failed = millrace.run("wc", url, env={"AWS_PROFILE": "other"}, status=1)
    assert "InvalidAccessKeyId" in failed.message and "the profile other" in failed.message
    variables = {"AWS_ACCESS_KEY_ID": KEY_ID + end, "AWS_SECRET_ACCESS_KEY": SECRET + end}
    check_reads(millrace, url, AWS_PROFILE="other", **variables)
    moved = str(Path(write("moved", f"[other]\n{KEYS}")).absolute())
    check_reads(millrace, url, AWS_PROFILE="other", AWS_SHARED_CREDENTIALS_FILE=moved)


def test_the_endpoint_and_region_may_be_in_the_config(millrace, minio, proxy, url, monkeypatch):
    profile = f"[default]\n{KEYS}region = {REGION}\nendpoint_url = {minio.endpoint}/\n"
    write_aws("config", profile)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.delenv("AWS_REGION")
    # Should the file be misread, requests for AWS end at the test's own server.
    monkeypatch.setenv("https_proxy", proxy.endpoint)
    check_reads(millrace, url)
    assert not proxy.requests
    services = f"services = mine\n[services mine]\ns3 =\n  endpoint_url = {proxy.endpoint}\n"
    write_aws("config", profile + services + "sqs =\n  endpoint_url = http://127.0.0.1:1\n")
    check_reads(millrace, url)
    assert all(f"/{REGION}/" in request.headers["authorization"] for request in proxy.requests)
    assert proxy.requests


def test_a_bucket_is_followed_to_its_region(millrace, url):
    write_aws("credentials", f"[default]\n{KEYS}")
    check_reads(millrace, url, AWS_REGION="ap-wrong-2")


def test_a_certificate_must_be_trusted(millrace, proxy, url):
    write_aws("credentials", f"[default]\n{KEYS}")
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=t"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    proxy.use_tls(context)
    env = {"AWS_ENDPOINT_URL": proxy.endpoint}
    assert "certificate" in millrace.run("wc", url, env=env, status=1).message
    assert not proxy.requests
    check_reads(millrace, url, AWS_CA_BUNDLE="cert.pem", **env)


@pytest.mark.parametrize("source", ["process", "file"])
def test_credentials_that_expire_are_read_again(
    millrace, minio, proxy, url, bucket, plugin, source
):
    def issue():
        keys = minio.temporary_credentials()
        write("keys.json", json.dumps(keys))
        lines = {
            "process": ["credential_process = cat 'keys.json'"],
            "file": [
                f"aws_access_key_id = {keys['AccessKeyId']}",
                f"aws_secret_access_key = {keys['SecretAccessKey']}",
                f"aws_session_token = {keys['SessionToken']}",
            ],
        }
        write_aws("config", "\n".join(["[default]", *lines[source]]))
        return keys

    def refuse_old(request):
        if request.headers["x-amz-security-token"] != old["SessionToken"]:
            return proxy.forward(request)
        return refusal(400, "ExpiredToken", f"<Token-0>{old['SessionToken']}</Token-0>")

    old = issue()
    bucket.put("in", "map-0\nplain\n")
    options = ["--split-size", 6, "-r", 1, "-j", 1, "--attempts", 1, "-o", bucket.url("out")]
    with Cues() as cues:
        job = millrace.start(plugin("cued"), url, *options)
        held = cues.next(job)
        new = issue()
        proxy.rule = refuse_old
        held.go()
        stored = job.wait().stderr.encode()
    assert bucket.contents("out")["part-00000"] == b"map-0\t1\nplain\t1\n"
    stored += b"".join(p.read_bytes() for p in Path.home().glob(".local/**/*") if p.is_file())
    for keys in (old, new):
        assert keys["SecretAccessKey"].encode() not in stored
        assert keys["SessionToken"].encode() not in stored


@pytest.mark.parametrize("expiration, runs_once", [("2999", True), ("2001", False)])
def test_a_process_is_asked_again_when_its_keys_run_out(millrace, url, expiration, runs_once):
    keys = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}
    write("keys.json", json.dumps(keys | {"Expiration": f"{expiration}-01-01T00:00:00.5+02:00"}))
    write_aws("config", "[default]\ncredential_process = echo >>runs; cat keys.json\n")
    millrace.run("wc", url, "--sequential")
    assert (Path("runs").read_text() == "\n") == runs_once


@pytest.mark.parametrize("life_s", [600, -600], ids=["valid", "expired"])
def test_a_process_may_fail_for_a_while(millrace, proxy, url, life_s):
    """A refusal makes millrace ask again, whatever the time."""
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + life_s))
    keys = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET, "Expiration": expiry}
    write("keys.json", json.dumps(keys))
    fails = "2|3|4) false" if life_s < 0 else "[2-9]*) false"
    process = f"echo >>runs; case $(wc -l <runs) in {fails};; *) cat keys.json; esac"
    write_aws("config", f"[default]\ncredential_process = {process}\n")
    proxy.spoil("get", lambda _: refusal(403, "AccessDenied"))
    assert millrace.run("wc", url, "--sequential", "--attempts", 1).stdout == b"word\t1\n"
    assert len(Path("runs").read_text()) > 1


def test_the_manuals_recipe_names_no_profile_to_the_aws_command(millrace, url):
    """Naming one, even the default, requires it to exist and turns web identity off."""
    manual = (Path(__file__).parents[2] / "docs/s3.md").read_text()
    write_aws("config", manual.split("```ini\n")[1].split("```")[0])
    keys = json.dumps({"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET})
    check = '[ "$AWS_PROFILE$*" = "configure export-credentials --format process" ]'
    Path(write("bin/aws", f"#!/bin/sh\n{check} && echo '{keys}'\n")).chmod(0o755)
    path = f"{Path('bin').absolute()}:{os.environ['PATH']}"
    check_reads(millrace, url, AWS_PROFILE="jobs", PATH=path)


def test_the_requester_pays_only_when_asked_to(millrace, bucket, proxy, url):
    def charge(request):
        agrees = request.headers.get("x-amz-request-payer") == "requester"
        return proxy.forward(request) if agrees else refusal(403, "AccessDenied")

    proxy.rule = charge
    write_aws("config", f"[default]\n{KEYS}")
    assert "AWS_REQUEST_PAYER=requester" in millrace.run("wc", url, status=1).message
    check_reads(millrace, url, AWS_REQUEST_PAYER="requester")
    write_aws("config", f"[default]\n{KEYS}request_payer = requester\n")
    millrace.run("wc", url, "-r", 1, "-o", bucket.url("out"))
    assert bucket.contents("out")["part-00000"] == b"word\t1\n"


def test_credentials_that_expired_before_the_job_are_soon_reported(millrace, proxy, url):
    write_aws("credentials", f"[default]\n{KEYS}aws_session_token = hunter2\n")
    proxy.rule = lambda _: refusal(400, "ExpiredToken", "<Token-0>hunter2</Token-0>")
    message = millrace.run("wc", url, status=1).message
    assert "ExpiredToken" in message and "hunter2" not in message


def test_bad_settings_are_named_but_never_quoted(millrace, url):
    for config, words in [
        ("[profile p]\ncredential_process = echo hunter2\n", "it must print JSON"),
        ("[profile p]\ncredential_process = false hunter2\n", "exited with status 1"),
        ("[profile p]\naws_access_key_id = hunter2\n", "no aws_secret_access_key"),
        ("[profile p]\nrole_arn = hunter2\n", "credential_process = aws configure"),
        (f"[profile p]\n{KEYS}".replace(SECRET, "hunter2"), "SignatureDoesNotMatch"),
        (f"[profile q]\n{KEYS}", "there is no profile p"),
        ("[profile p]\n".encode("utf-16"), "save it as UTF-8"),
    ]:
        write_aws("config", config)
        message = millrace.run("wc", url, env={"AWS_PROFILE": "p"}, status=1).message
        assert words in message and "hunter2" not in message
