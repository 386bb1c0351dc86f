"""The containers cannot run here. This checks what can be checked without them."""

import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from h2o_pipeline.settings import all_settings, parse_setting, variable_of
from tests.library.helpers import eventually
from tests.server.api.serving import Script, started
from tests.server.nginx import CERTIFICATE, free_port

DEPLOY = Path(__file__).parents[1] / "deploy"


def test_the_containers_set_real_settings_and_only_nginx_has_a_port():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    given = services["app"]["environment"] | dict(re.findall(r"(H2O_\w+)=(\S+)", (DEPLOY / "Dockerfile").read_text()))
    known = {variable_of(setting): setting for _, setting in all_settings()}
    for variable, value in given.items():
        parse_setting(known[variable], value, variable)
    assert {host for value in given.values() for host in re.findall(r"^\w+://(\w+)", value)} <= services.keys()
    assert [name for name, service in services.items() if "ports" in service] == ["nginx"]


@pytest.mark.long
def test_nginx_passes_on_a_key_a_large_upload_and_a_stream_as_it_comes(tmp_path):
    script, port = Script(hold_at=2), free_port()
    subprocess.run([*CERTIFICATE.split(), "-out", "certificate.pem"], cwd=tmp_path, check=True, capture_output=True)
    with started(tmp_path / "home", script.loader(), proxy_url=f"https://localhost:{port}") as server:
        site = re.sub(r"resolver .*", "", (DEPLOY / "nginx.conf").read_text())
        for old, new in {"443": f"127.0.0.1:{port}", "/etc/nginx/tls/": "", "http://app:7860": server.url[:-1]}.items():
            site = site.replace(old, new, 1 if old == "443" else -1)
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        config = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {scratch}\n{site} }}"
        (tmp_path / "nginx.conf").write_text(config)
        accounts = server.gate.accounts
        key = {"Authorization": f"Bearer {accounts.keys.create(accounts.owner())}"}
        command = [shutil.which("nginx") or "/usr/sbin/nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        with (
            subprocess.Popen(command) as nginx,
            httpx.Client(base_url=f"https://localhost:{port}", verify=False, trust_env=False, timeout=60) as http,
        ):
            try:
                eventually(lambda: (tmp_path / "nginx.pid").exists() or nginx.poll() is not None)
                assert http.get("v1/models").status_code == 401
                upload = {"files": {"files": ("a.bin", bytes(2_000_000))}, "data": {"wait": "false"}}
                assert http.post("v1/collections/MyData/documents", headers=key, **upload).status_code == 202
                body = {"prompt": "One two three", "max_tokens": 4, "ignore_eos": True, "stream": True}
                with http.stream("POST", "v1/completions", json=body, headers=key) as reply:
                    assert next(line for line in reply.iter_lines() if line.startswith("data: {"))
            finally:
                script.go.set()
                nginx.terminate()
