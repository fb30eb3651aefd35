"""The compose file, Prometheus's files, Grafana's provisioning and the workflow."""

import tomllib
from pathlib import Path

from tests.stack.project import ROOT, dashboard, lakekey, load_yaml, on_host, run, services


def test_compose_pins_images_and_publishes_on_loopback_only() -> None:
    assert services().keys() >= {"kafka", "registry", "lakekey", "prometheus", "grafana"}
    for name, service in services().items():
        if "build" in service:
            assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()
        else:
            assert service["image"].partition(":")[2].removeprefix("v")[:1].isdigit(), name
        for port in service.get("ports", []):
            assert port.get("host_ip") == "127.0.0.1", name
        for mount in service.get("volumes", []):
            assert mount["type"] == "volume" or Path(mount["source"]).exists(), name


def test_every_service_that_is_awaited_or_published_has_a_health_check() -> None:
    for name, service in services().items():
        assert "ports" not in service or "healthcheck" in service, name
        for awaited, how in service.get("depends_on", {}).items():
            assert how["condition"] != "service_healthy" or "healthcheck" in services()[awaited]


def test_services_are_addressed_where_they_listen() -> None:
    settings = {name: service.get("environment") for name, service in services().items()}
    broker = settings["lakekey"]["KAFKA_BROKERS"]
    assert f"INTERNAL://{broker}" in settings["kafka"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert settings["registry"]["SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS"].endswith(broker)
    registry = settings["registry"]["SCHEMA_REGISTRY_LISTENERS"].replace("0.0.0.0", "registry")
    assert settings["lakekey"]["REGISTRY_URL"] == registry
    (job,) = load_yaml("deploy/prometheus/prometheus.yml")["scrape_configs"]
    enricher = settings["lakekey"]["HTTP_LISTEN"].replace("0.0.0.0", "lakekey")
    assert job["static_configs"] == [{"targets": [enricher]}]


def test_the_topics_service_creates_the_topics_that_lakekey_uses() -> None:
    service = services()["topics"]
    # `config` leaves $$ escaped. The script runs with echo in place of Kafka's tool.
    *shell, script = service["entrypoint"]
    script = script.replace("$$", "$").replace("/opt/kafka/bin/kafka-topics.sh", "echo")
    calls = [c.split() for c in run(*shell, script, env=service["environment"]).splitlines()]
    created = {call[call.index("--topic") + 1]: int(call[-1]) for call in calls}
    config, keyed = (
        tomllib.loads((ROOT / f"deploy/compose/{name}.toml").read_text())
        for name in ("lakekey", "keyed")
    )
    used = {file[table]["topic"] for file in (config, keyed) for table in ("output", "dead_letter")}
    used |= {*config["input"]["topics"]}
    assert created.keys() == used
    assert created[config["output"]["topic"]] > 1


def test_spark_gets_what_writer_config_prints_and_the_examples_own_jars() -> None:
    printed = run(lakekey(), "writer-config", "-c", "deploy/compose/keyed.toml")
    assert (ROOT / "deploy/compose/hudi.properties").read_text() == printed
    (packages,) = (word for word in services()["spark"]["command"] if "--packages" in word)
    pom = (ROOT / "examples/spark/pom.xml").read_text()
    for package in packages.split(","):
        _, artifact, version = package.split(":")
        assert f">{artifact}<" in pom
        assert f".version>{version}<" in pom


def test_grafana_is_provisioned_with_the_dashboard_and_its_data_source() -> None:
    provisioning = on_host("grafana", "/etc/grafana/provisioning")
    (source,) = load_yaml(f"{provisioning}/datasources/prometheus.yml")["datasources"]
    (provider,) = load_yaml(f"{provisioning}/dashboards/lakekey.yml")["providers"]
    home = services()["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert Path(home).parent == Path(provider["options"]["path"])
    assert Path(on_host("grafana", home)) == ROOT / "dashboards/lakekey.json"

    variables = {variable["name"]: variable for variable in dashboard()["templating"]["list"]}
    assert variables["datasource"]["current"]["value"] == source["uid"]
    prometheus = load_yaml("deploy/prometheus/prometheus.yml")
    assert variables["job"]["current"]["value"] == prometheus["scrape_configs"][0]["job_name"]
    assert source["jsonData"]["timeInterval"] == prometheus["global"]["scrape_interval"]
    assert source["url"] == f"http://prometheus:{services()['prometheus']['ports'][0]['target']}"


def test_promtool_accepts_the_configuration_and_passes_the_rule_tests() -> None:
    run("promtool", "check", "config", "deploy/prometheus/prometheus.yml")
    run("promtool", "test", "rules", "deploy/prometheus/alerts.test.yml")


def test_each_alert_is_tested_both_firing_and_quiet() -> None:
    (group,) = load_yaml("deploy/prometheus/alerts.yml")["groups"]
    tested = {
        (case["alertname"], bool(case["exp_alerts"]))
        for test in load_yaml("deploy/prometheus/alerts.test.yml")["tests"]
        for case in test["alert_rule_test"]
    }
    assert tested == {(rule["alert"], fires) for rule in group["rules"] for fires in (True, False)}


def test_actionlint_accepts_the_workflow() -> None:
    run("actionlint", ".github/workflows/ci.yml")
