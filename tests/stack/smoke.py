"""Checks a running `docker compose up`: tools/dev python -m tests.stack.smoke"""

from tests.stack.queries import (
    alert_queries,
    dashboard_queries,
    get,
    wait_for_data,
    wait_until_none,
)

GRAFANA = "http://127.0.0.1:3000"


def unprovisioned() -> list[str]:
    dashboard = get(f"{GRAFANA}/api/dashboards/uid/lakekey")["dashboard"]
    return [] if dashboard["panels"] else ["it has no panels"]


def main() -> None:
    # Grafana reports itself healthy before it has loaded its dashboards.
    wait_until_none("the lakekey dashboard is not in Grafana", unprovisioned)
    # Query through Grafana without logging in, as a visitor's browser does.
    prometheus = f"{GRAFANA}/api/datasources/proxy/uid/prometheus"
    queries = dashboard_queries() | alert_queries()
    wait_for_data(prometheus, queries)
    print(f"All {len(queries)} queries return data.")


if __name__ == "__main__":
    main()
