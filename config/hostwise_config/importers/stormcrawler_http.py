"""The keys of crawler-conf.yaml that say how requests are made: agent, credentials, proxy and protocols."""

import ipaddress
from typing import Any
from urllib.parse import quote

from hostwise_config.importers import resources
from hostwise_config.importers import translation as values
from hostwise_config.importers.chains import built_in_name
from hostwise_config.importers.translation import Translation

_AGENT_PARTS = tuple(f"http.agent.{part}" for part in ("name", "version", "description", "url", "email"))
_PROXY_PARTS = tuple(f"http.proxy.{part}" for part in ("host", "port", "type", "user", "pass"))
_NAMED_RANGES = ("localhost", "loopback", "sitelocal", "linklocal", "anylocal", "multicast")


def translate(file: Translation) -> None:
    translate_agent(file)
    _headers(file)
    _basic_auth(file)
    translate_proxy(file)
    _protocols(file)
    _addresses(file)


def translate_agent(file: Translation) -> None:
    if not (key := file.takes("http.agent", *_AGENT_PARTS, "http.robots.agents")):
        return
    name, version, *details = (file.get(part, values.text, "") for part in _AGENT_PARTS)
    comment = "; ".join(filter(None, details))
    built = name and name + (version and f"/{version}") + (comment and f" ({comment})")
    if agent := file.get("http.agent", values.text) or built:
        file.put(key, {"http.user_agent": agent})
    listed = file.get("http.robots.agents", values.comma_separated) or [name]
    file.put(key, {"robots.agents": [token for token in listed if token not in ("", "*")]})


def _headers(file: Translation) -> None:
    if key := file.takes("http.custom.headers"):
        pairs = [line.partition("=") for line in file.get(key, values.texts)]
        if not all(name and equals for name, equals, _ in pairs):
            raise file.error(key, "expected a list of Name=value")
        file.put(key, {"http.headers": {name.strip(): value.strip() for name, _, value in pairs}})


def _basic_auth(file: Translation) -> None:
    key = file.takes("http.basicauth.user", "http.basicauth.password", "http.basicauth.hosts")
    if key and (user := file.get("http.basicauth.user", values.text)):
        credentials = {"username": user, "password": file.get("http.basicauth.password", str, "")}
        if hosts := file.get("http.basicauth.hosts", values.comma_separated):
            file.put(key, {"http.basic_auth": [credentials | {"hosts": hosts}]})
        else:
            file.put(key, {"defaults.basic_auth": credentials})


def translate_proxy(file: Translation) -> None:
    if key := file.takes("http.proxy.rotation"):
        rotations = values.choice({name.upper(): name for name in ("round_robin", "random", "least_used")})
        file.put(key, {"proxy.rotation": file.get(key, rotations)})
    if not (key := file.takes("http.proxy", *_PROXY_PARTS, "http.proxy.file", "http.proxy.manager")):
        return
    manager = file.get("http.proxy.manager", values.text, "").rpartition(".")[2]
    url = file.get("http.proxy", values.text) or _proxy_url(file)
    listing = file.get("http.proxy.file", values.text)
    if manager not in ("", "SingleProxyManager", "MultiProxyManager"):
        raise file.error("http.proxy.manager", f"{manager} is Java code, which cannot run here. See proxy.file")
    if manager == "MultiProxyManager" or (listing and not url):
        with file.errors_of("http.proxy.file"):
            if not listing:
                raise ValueError("MultiProxyManager needs it")
            file.put(key, {"proxy.url": None, "proxy.file": str(resources.find(listing, file.path).absolute())})
    elif url:
        file.put(key, {"proxy.url": url, "proxy.file": None})


def _proxy_url(file: Translation) -> str | None:
    if not (host := file.get("http.proxy.host", values.text)):
        return None
    scheme = file.get("http.proxy.type", values.choice({"HTTP": "http", "SOCKS": "socks5h"}), "http")
    user, password = (quote(file.get(f"http.proxy.{part}", str, ""), safe="") for part in ("user", "pass"))
    address = f"[{host}]" if host.count(":") > 1 and not host.startswith("[") else host
    return f"{scheme}://{user and f'{user}:{password}@'}{address}:{file.get('http.proxy.port', values.whole, 8080)}"


def _protocols(file: Translation) -> None:
    keys = {scheme: f"{scheme}.protocol.implementation" for scheme in ("http", "https")}
    if not (trigger := file.takes(*keys.values(), "protocol.delegator.config")):
        return
    chosen = {scheme: file.get(key, _protocol, "http") for scheme, key in keys.items()}
    if set(chosen.values()) == {"browser"}:
        file.put(trigger, {"defaults.render": "always"})
        return
    entries = [{"use": use, "schemes": [scheme]} for scheme, use in chosen.items() if use == "browser"]
    if delegated := [scheme for scheme, use in chosen.items() if use == "delegator"]:
        entries += [route | {"schemes": delegated} for route in file.get("protocol.delegator.config", _routes, [])]
    if entries:
        file.put(trigger, {"plugins.protocols": entries})


def _protocol(class_name: Any) -> str:
    name = values.text(class_name)
    if built_in_name(name) == "DelegatorProtocol":
        return "delegator"
    if built_in_name(name):
        package = name.split(".")[-2]
        if package in ("okhttp", "httpclient"):
            return "http"
        if package in ("playwright", "selenium"):
            return "browser"
    raise ValueError(f"{name} is Java code, which cannot run here. Write a Protocol and list it in plugins.protocols")


def _routes(config: Any) -> list[dict[str, Any]]:
    routes = []
    for entry in config if isinstance(config, list) else [config]:
        if not (isinstance(entry, dict) and "className" in entry and isinstance(entry.get("filters"), dict | None)):
            raise ValueError("expected a list of className, with filters, regex and operator")
        filters = entry.get("filters") or {}
        routes.append(
            {
                "use": _protocol(entry["className"]),
                "url_regex": values.texts(entry.get("regex")),
                "metadata": {str(key): "" if value is None else values.text(value) for key, value in filters.items()},
                "match_any": values.choice({"AND": "all", "OR": "any"})(entry.get("operator") or "AND") == "any",
            }
        )
    return routes


def _addresses(file: Translation) -> None:
    """Non-public addresses are refused here anyway. To ignore any other restriction would widen the crawl."""
    if (key := file.takes("http.filter.ipaddress.include")) and file.get(key, values.comma_separated):
        raise file.error(key, "cannot be translated: public addresses are not filtered here. See http.allow_networks")
    if key := file.takes("http.filter.ipaddress.exclude"):
        for excluded in file.get(key, values.comma_separated):
            with file.errors_of(key):
                if excluded.lower() not in _NAMED_RANGES and ipaddress.ip_network(excluded, strict=False).is_global:
                    raise ValueError(f"{excluded} cannot be translated: public addresses are not filtered here")
