import base64
import json
import random
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillman._model.redaction import MARK, redact, redact_json


def made_up(length):
    return base64.b64encode(random.Random(length).randbytes(200), b"aZ").decode()[:length]


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


SECRETS = [
    ("use {} for it", "AKIA" + made_up(16).upper()),
    ("use {}.", "ghp_" + made_up(36)),
    ("use {} for it", "github_pat_" + made_up(82)),
    ("use {} for it", "sk-ant-api03-" + made_up(93)),
    ("use {} for it", "sk_live_" + made_up(99)),
    ("use {} for it", "xoxb-" + "1234567890-1234567890-" + made_up(24)),
    ("cookie {}; done", f"{encoded({'alg': 'HS256'})}.{encoded({'sub': 'a'})}.{made_up(22)}"),
    ("ключ {} работает", made_up(44)),
    ("postgres://app:{}@db/main", "p4ss!w0rd"),
    ("redis://:{}@cache", "opensesame"),
    ("export DB_PASSWORD={}", "opensesame"),
    ('{{"api_key": "{}"}}', "open sesame"),
    ('{{"cmd": "echo \\"secret\\": \\"{}\\""}}', "hunter22"),
    ("The staging password is {}, by the way.", "hunter22"),
    ("mysql -u root -p{} main", "opensesame"),
    ("mysqldump -p'{}' main", "open sesame"),
    ("curl -s -u ann:{} host", "opensesame"),
    ('{{"command": "curl --user \\"ann:{}\\" host"}}', "opensesame"),
    ("sshpass -p {} ssh host", "opensesame"),
    ("SMTP_PASS={} make mail", "opensesame"),
    ("API_TOKEN={}", "abc12"),
    ('api_token = "{}"', "Zq6x9K7"),
    ('{{"SMTP_PASS": "{}"}}', "Zq6x9K7"),
    ("smtp_pass: {}", "Zq6x9K7"),
    ("mysql -u root \\\n  -p{} main", "opensesame"),
    ("mysql --password={} main", "opensesame"),
    ("Pay with {}, please.", "4111 1111 1111 1111"),
    ("Pay with {}.", "378282246310005"),
    ("mysql --password {} main", "hunter22"),
    ("DEPLOY_TOKEN={}", "60303ae22b998861bce3b28f33eec1be"),
    ("curl -H 'Authorization: Bearer {}' host", "fd61a03af4f77d870f"),
]

PROSE = [
    "max_token = 409600; next_token = base64.b64decode(page); first_pass: review",
    "mysql -u root -p main; mkdir -p build; curl -u ann:$PASS host; BYPASS=1; API_TOKEN=$T",
    "sshpass -p $PASS ssh -p 2222 host",
    "Order 4111 1111 1111 1112 took 1767225600000000 ns.",
    "The secret is to keep commits small. Password: required. Token: expired.",
    "APPEARANCE AND APACHEKAFKA ARE HEADINGS",
    "Revert 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b, then ping 8.8.8.8.",
    'id = "123e4567-e89b-12d3-a456-426614174000"',
    "Read src/components/OrderHistoryViewFactory2/JumpQuickly_index.tsx first.",
    "password = os.environ['DB_PASSWORD'] and api_key = settings.api_key",
    'export API_KEY="$VAULT_KEY" SECRET=<your-secret> PWD=/home/app',
    "max_tokens=4096, primary_key=True, task-with-a-rather-long-name-2024",
    "See https://example.com:8080/a/b@c and git@example.com:team/skills.git",
    "Пароль хранится в сейфе. 密码在保险箱里。",
]


@pytest.mark.parametrize(("frame", "secret"), SECRETS)
def test_the_whole_secret_goes_and_nothing_else(frame, secret, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    assert redact(frame.format(secret)) == frame.format(MARK)


@pytest.mark.parametrize("text", PROSE)
def test_ordinary_text_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n  12→"])
@pytest.mark.parametrize("whole", [True, False])
def test_a_private_key_goes_with_all_its_lines(line_end, whole):
    lines = ["-----BEGIN RSA " + "PRIVATE KEY-----", made_up(64), "A" * 64]
    lines += ["AB==", "-----END RSA PRIVATE KEY-----"] * whole
    assert redact(f"Here: {line_end.join(lines)}\nThanks.") == f"Here: {MARK}\nThanks."


def test_a_comment_cannot_exempt_a_secret():
    assert "ghp_" not in redact(f"ghp_{made_up(36)}  # pragma: allowlist secret")


def test_json_stays_json():
    text = json.dumps({"steps": ['Set password = "open sesame"\nThen go.']})
    assert json.loads(redact_json(text)) == {"steps": [f'Set password = "{MARK}"\nThen go.']}


@given(st.lists(st.sampled_from([frame.format(secret) for frame, secret in SECRETS] + PROSE)))
def test_redacting_twice_is_redacting_once(lines):
    once = redact(" ".join(lines))
    assert redact(once) == once
    assert not any(secret in once for _, secret in SECRETS)
