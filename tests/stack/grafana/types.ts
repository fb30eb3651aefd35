// Grafana's own types, as they apply to a dashboard in a JSON file.

import type * as grafana from "@grafana/schema";
import type * as bargauge from "@grafana/schema/dist/esm/raw/composable/bargauge/panelcfg/x/BarGaugePanelCfg_types.gen";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

/** An enum stands as its text. */
type Json<T> = T extends string
  ? `${T}`
  : T extends object
    ? { [K in keyof T]: Json<T[K]> }
    : T;

/** Grafana fills in a panel's options that are left out. */
type Given<T> = T extends object ? { [K in keyof T]?: Given<T[K]> } : T;

interface Panel<Type, Options, Custom = never>
  extends Omit<grafana.Panel, "options" | "fieldConfig"> {
  type: Type & string;
  options: Given<Options>;
  fieldConfig: Omit<grafana.FieldConfigSource, "defaults"> & {
    defaults: Omit<grafana.FieldConfig, "custom"> & { custom?: Given<Custom> };
  };
}

type AnyPanel =
  | grafana.RowPanel
  | Panel<"bargauge", bargauge.Options>
  | Panel<"stat", stat.Options>
  | Panel<"table", table.Options>
  | Panel<"timeseries", timeseries.Options, timeseries.FieldConfig>;

export type Dashboard = Json<Omit<grafana.Dashboard, "panels"> & { panels: AnyPanel[] }>;
